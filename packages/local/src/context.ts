import type { BlockDevices, DeviceKey, PortError } from "@volguard/runtime"
import type { DeviceManager } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import type { Catalog } from "./catalog/catalog.js"
import { conflict } from "./catalog/tables.js"
import { quoted } from "@volguard/core/internal"

/** What the parts of one open store share. */
export interface LocalContext {
  readonly directory: string
  readonly node: string
  readonly catalog: Catalog
  readonly devices: BlockDevices
  readonly manager: DeviceManager
  /** The key of LUKS volumes. It is never stored, and a server is given it while it runs. */
  key: DeviceKey | undefined
}

/** A definition or a snapshot. */
interface Lockable {
  readonly name: string
  readonly id: string
}

const MAX_WAIT_MS = 15_000
const MAX_PAUSE_MS = 100

/**
 * Runs `work` under the lock of a definition or snapshot, which dies with its holder. Whoever makes or removes a
 * row's devices holds it, and reads the row again once it does. A long wait gives `Conflict`, so that the loop looks again.
 */
export const underLock = <A>(
  { devices }: LocalContext,
  { name, id }: Lockable,
  work: Effect.Effect<A, PortError>
): Effect.Effect<A, PortError> =>
  Effect.scoped(
    Effect.gen(function* () {
      const attempt = Effect.acquireRelease(devices.tryLock(id), (held) =>
        held ? Effect.ignore(devices.unlock(id)) : Effect.void
      )
      for (let waitedMs = 0, pauseMs = 2; !(yield* attempt); pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
        if (waitedMs >= MAX_WAIT_MS) return yield* conflict(`Another process is at work on ${quoted(name)}.`)
        yield* Effect.sleep(pauseMs)
        waitedMs += pauseMs
      }
      return yield* work
    })
  )

/** Runs `whenIdle` if nobody is at work on a row, and keeps it so meanwhile. Otherwise runs `whenBusy`. */
export const ifIdle = <A>(
  { devices }: LocalContext,
  { id }: Lockable,
  whenIdle: Effect.Effect<A, PortError>,
  whenBusy: Effect.Effect<A, PortError>
): Effect.Effect<A, PortError> =>
  Effect.acquireUseRelease(
    devices.tryLock(id),
    (held) => (held ? whenIdle : whenBusy),
    (held) => (held ? Effect.ignore(devices.unlock(id)) : Effect.void)
  )
