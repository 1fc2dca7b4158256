import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { PortError } from "../ports/port-error.js"
import type { BlockDevices } from "./port.js"

const MAX_WAIT_MS = 600_000
const MAX_PAUSE_MS = 250

const hold = (devices: BlockDevices, id: string): Effect.Effect<void, PortError, Scope.Scope> =>
  Effect.gen(function* () {
    // A lock that is not given back keeps everyone out for as long as this process lives.
    const release = Effect.ignore(Effect.retry(devices.unlock(id), { times: 3 }))
    const attempt = Effect.acquireRelease(devices.tryLock(id), (held) => (held ? release : Effect.void))
    for (let waitedMs = 0, pauseMs = 4; !(yield* attempt); pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
      if (waitedMs >= MAX_WAIT_MS) {
        return yield* new PortError({
          reason: "Unavailable",
          code: "DeviceBusy",
          message: `Another process has been at work on device ${id} for ten minutes.`
        })
      }
      yield* Effect.sleep(pauseMs)
      waitedMs += pauseMs
    }
  })

/** Runs `work` under the locks of all these devices. They are taken in one order, so no two callers deadlock. */
export const underLocks = <A>(
  devices: BlockDevices,
  ids: readonly string[],
  work: Effect.Effect<A, PortError, Scope.Scope>
): Effect.Effect<A, PortError> =>
  Effect.scoped(
    Effect.zipRight(
      Effect.forEach([...new Set(ids)].sort(), (id) => hold(devices, id)),
      work
    )
  )
