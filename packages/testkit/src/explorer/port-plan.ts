/** The parts of a simulated backend that act by themselves, such as Kubernetes' controllers. */
export interface Actors {
  readonly names: readonly string[]
  /** Makes at most one move and says what it was. With nothing to do, `undefined`. */
  step(name: string): string | undefined
}

/** A port (an object whose methods return Effects), and what the explorer has to know in order to make it fail. */
export interface PortPlan<Port extends object = object> {
  readonly port: Port
  /** The methods that change something, or a test for the calls that do. */
  readonly writes: readonly string[] | ((method: string, args: readonly unknown[]) => boolean)
  /** A call in a few words, for stories. By default, the method and the start of its arguments. */
  readonly describe?: (method: string, args: readonly unknown[]) => string
  /** Reads as a cache that is behind would answer them. Leave out the reads that are live. */
  readonly stale?: Partial<Port>
  /** Calls done by halves: a read that gives part of its answer, or a write during which the process dies. */
  readonly partial?: Partial<Port>
  /** Watches that miss an event. */
  readonly deaf?: Partial<Port>
  readonly actors?: Actors
}

/** A scenario's ports by name. Effects and operations get each as the service `volguard/<name>`. */
export type PortPlans = Readonly<Record<string, PortPlan>>

/** The ports themselves. */
export type PortsOf<Plans extends PortPlans> = { readonly [K in keyof Plans]: Plans[K]["port"] }

export const isWrite = ({ writes }: PortPlan, method: string, args: readonly unknown[]): boolean =>
  typeof writes === "function" ? writes(method, args) : writes.includes(method)

const MAX_SHOWN_LENGTH = 100
const MAX_ERROR_LENGTH = 400

const clipped = (text: string, length: number): string => (text.length > length ? `${text.slice(0, length)}…` : text)

export function show(value: unknown): string {
  if (value instanceof Error) return clipped(value.message.replaceAll("\n", " "), MAX_ERROR_LENGTH)
  const text = JSON.stringify(value, (_key, field: unknown) => (typeof field === "bigint" ? String(field) : field))
  return clipped(text ?? typeof value, MAX_SHOWN_LENGTH)
}

export function describeCall(plan: PortPlan, method: string, args: readonly unknown[]): string {
  const data = args.filter((arg) => arg !== undefined && typeof arg !== "function")
  return plan.describe?.(method, args) ?? [method, ...data.map(show)].join(" ")
}

/** A copy of a port, class instance or not, with each method replaced. `close` is no part of a port. */
export function mapMethods(port: object, replace: (method: string, args: readonly unknown[]) => unknown): object {
  const copy: Record<string, unknown> = {}
  for (let layer = port as object | null; layer && layer !== Object.prototype; layer = Reflect.getPrototypeOf(layer)) {
    for (const name of Object.getOwnPropertyNames(layer)) {
      if (name === "constructor") continue
      const member: unknown = Reflect.get(port, name)
      if (typeof member !== "function") copy[name] = member
      else copy[name] = name === "close" ? member.bind(port) : (...args: unknown[]) => replace(name, args)
    }
  }
  return copy
}

export const invoke = <Result>(port: object, method: string, args: readonly unknown[]): Result =>
  (Reflect.get(port, method) as (...all: readonly unknown[]) => Result).apply(port, [...args])
