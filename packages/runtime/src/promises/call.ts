import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Cluster } from "../cluster/port.js"
import type { CsiDriver } from "../csi/port.js"
import type { BlockDevices } from "../devices/port.js"
import type { Journal } from "../journal/port.js"
import { PortError } from "../ports/port-error.js"
import type { StoreAdmin } from "../store-admin/port.js"
import type { Store } from "../store/port.js"

/** The ports, by the names that the Promise API takes them under. */
export interface Ports {
  readonly cluster: Cluster
  readonly csi: CsiDriver
  readonly devices: BlockDevices
  readonly journal: Journal
  readonly storeAdmin: StoreAdmin
  readonly store: Store
}

/** The ports in `R`, which are required, and any others, which some operations use when given. */
export type PortsFor<R> = Partial<Ports> & { readonly [K in keyof Ports as Ports[K] extends R ? K : never]: Ports[K] }

/** Lets the caller cancel. The Promise then rejects with the signal's reason, once the work has stopped. */
export interface Cancellable {
  readonly signal?: AbortSignal
}

const PORT_NAMES = ["store", "storeAdmin", "devices", "cluster", "journal", "csi"]

const portNeeded = (message: string, remedy: string): PortError =>
  new PortError({ reason: "Invalid", code: "PortNeeded", message, remedy })

/** Each port's tag is `volguard/<name>`. Going by name keeps unused ports out of a user's bundle. */
const contextOf = <R>(ports: object = {}): Context.Context<R> =>
  Context.unsafeMake(
    new Map(
      PORT_NAMES.flatMap((name): [string, unknown][] => {
        const port: unknown = Reflect.get(ports, name)
        if (port instanceof Promise) throw portNeeded(`The port ${name} is still a Promise.`, "Await it first.")
        return port === undefined ? [] : [[`volguard/${name}`, port]]
      })
    )
  )

/** Types rule a missing port out, but a JavaScript caller would get Effect's own words for it. */
function explained(error: unknown): unknown {
  const name = error instanceof Error && /^Service not found: volguard\/(\w+)/.exec(error.message)?.[1]
  return name ? portNeeded(`This call needs the port ${name}.`, `Give it among the options, as { ${name} }.`) : error
}

/** Runs an Effect that needs ports, such as a listing. Rejects with its {@link PortError} if it fails. */
export async function call<A, R = never>(
  effect: Effect.Effect<A, PortError, R>,
  options: NoInfer<PortsFor<R>> & Cancellable
): Promise<A> {
  // A JavaScript caller may leave the options out. An AbortController will do for them, and its signal is inherited.
  const signal = (options as Cancellable | undefined)?.signal
  signal?.throwIfAborted()
  const exit = await Effect.runPromiseExit(Effect.provide(effect, contextOf<R>(options)), { signal })
  if (Exit.isSuccess(exit)) return exit.value
  signal?.throwIfAborted()
  throw explained(Cause.originalError(Cause.squash(exit.cause)))
}
