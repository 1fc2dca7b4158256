import { done, type Act, type Done, type Step, type Wait } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { defineOperation, type OperationDefinition } from "../loop/define.js"
import { fromPass, passOf, type Operation, type Session } from "../loop/operation.js"

export const nothingToClean = (id: string): Done => done("NothingToClean", `There is no leftover ${quoted(id)}.`)

/** A cleanup, from a decision that gives `undefined` once nothing is left. It says whether there was anything. */
export function defineCleanup<Observed, S extends Step, R>(
  id: string,
  parts: Omit<OperationDefinition<Observed, S, R>, "name" | "decide"> & {
    readonly decide: (observed: Observed) => Act<S> | Wait | undefined
  }
): Operation<R> {
  const hadWork = new WeakSet<Session>()
  return fromPass("cleanup", (session) => {
    const operation = defineOperation<Observed, S, R>({
      ...parts,
      name: "cleanup",
      decide: (observed) =>
        parts.decide(observed) ??
        (hadWork.has(session) ? done("CleanedUp", `The leftover ${quoted(id)} is gone.`) : nothingToClean(id)),
      perform: (step, reportBytes) => Effect.tap(parts.perform(step, reportBytes), () => hadWork.add(session))
    })
    return passOf(operation)(session)
  })
}
