import * as Effect from "effect/Effect"
import { messageOf, PortError } from "../ports/port-error.js"
import { call, type Cancellable } from "./call.js"

/** A port whose methods give Promises where they gave Effects. */
export type Promised<Port> = {
  [K in keyof Port]: NonNullable<Port[K]> extends (...args: infer Args) => Effect.Effect<infer A, unknown>
    ? (...args: Args) => Promise<A>
    : Port[K]
}

type Method = (...args: unknown[]) => unknown

/** Through a proxy, so that the methods of a class instance are found too. */
const mapMethods = (port: object, map: (method: Method, name: string | symbol) => Method): unknown =>
  new Proxy(
    { ...port },
    {
      get(_copy, name) {
        const member: unknown = Reflect.get(port, name)
        const isMethod = typeof member === "function" && !(name in Object.prototype)
        return isMethod ? map((member as Method).bind(port), name) : member
      }
    }
  )

/** A Promise as a port's Effect. What it throws counts as an outage, unless it is a {@link PortError} already. */
export const attemptPromise = <A>(work: (signal: AbortSignal) => A | PromiseLike<A>): Effect.Effect<A, PortError> =>
  Effect.tryPromise({
    try: async (signal) => work(signal),
    catch: (cause) =>
      cause instanceof PortError ? cause : new PortError({ reason: "Unavailable", message: messageOf(cause) })
  })

/** Lets code that does not use Effect call a port. The methods reject with a {@link PortError}. */
export const promised = <Port extends object>(port: Port, options: Cancellable = {}): Promised<Port> =>
  mapMethods(port, (method) => (...args) => {
    const result = method(...args)
    return Effect.isEffect(result) ? call(result as Effect.Effect<unknown, PortError>, options) : result
  }) as Promised<Port>

/**
 * Makes a port out of async methods. They throw a {@link PortError} to say why they failed; anything else that
 * they throw counts as an outage with an unknown outcome.
 *
 * @param methods - The methods, or a function that gives them for one call and that call's cancellation signal.
 */
export function fromPromises<Port extends object>(
  methods: Promised<Port> | ((signal: AbortSignal) => Promised<Port>)
): Port {
  const methodsFor = typeof methods === "function" ? methods : () => methods
  return mapMethods(methodsFor(new AbortController().signal), (method, name) =>
    name === "close"
      ? method
      : (...args) =>
          attemptPromise((signal) => {
            const port = methodsFor(signal)
            return (Reflect.get(port, name) as Method).apply(port, args)
          })
  ) as Port
}
