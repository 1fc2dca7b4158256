import type { Kind } from "@volguard/core"
import type { ClusterAdmin } from "../admin.js"

/** A controller that lives inside the simulated cluster. */
export interface ClusterActor {
  readonly name: string
  /** If given, an idle actor is asked again only once an object of these kinds has changed. */
  readonly watches?: readonly Kind[]
  /** Makes at most one move and says what it was, such as `binds claim data-db-0`. With nothing to do, `undefined`. */
  step(admin: ClusterAdmin): string | undefined
}

/** The first move that `move` makes for any of `objects`. */
export function firstMove<T>(objects: Iterable<T>, move: (object: T) => string | undefined): string | undefined {
  for (const object of objects) {
    const made = move(object)
    if (made !== undefined) return made
  }
  return undefined
}
