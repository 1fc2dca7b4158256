import type { ClassDraft, KubeObject, Manifest, Refuse } from "@volguard/core"
import {
  carriedOver,
  checkedDraft,
  draftOf,
  isSelected,
  transformFailed,
  type MirrorRules
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { firstOf } from "../loop/race.js"
import { messageOf } from "../ports/port-error.js"

const TRANSFORM_TIMEOUT_MS = 30_000

/** What the guest should hold under one name, or why that cannot be said. */
export type Wanted = Either.Either<Manifest | "absent", Refuse>

/** A rejection must find a handler even if we are interrupted before awaiting it, or it ends the process. */
function handled(result: unknown): unknown {
  if (typeof (result as Partial<PromiseLike<unknown>> | null | undefined)?.then !== "function") return result
  const promise = Promise.resolve(result)
  promise.catch(() => undefined)
  return promise
}

/** Runs the caller's transforms on a copy of the host's class. */
export function wantedOf(rules: MirrorRules, hostClass: KubeObject | undefined): Effect.Effect<Wanted> {
  if (!isSelected(rules, hostClass)) return Effect.succeed(Either.right("absent"))
  if (rules.transforms.length === 0) return Effect.succeed(Either.right(carriedOver(rules, hostClass)))
  const { name } = hostClass.metadata
  const settle = (result: unknown): Effect.Effect<unknown, string> =>
    result instanceof Promise
      ? firstOf([
          Effect.tryPromise({ try: () => result, catch: messageOf }),
          Effect.delay(Effect.fail(`no result in ${TRANSFORM_TIMEOUT_MS / 1000} s`), TRANSFORM_TIMEOUT_MS)
        ])
      : Effect.succeed(result)

  return Effect.reduce(rules.transforms, draftOf(rules, hostClass), (draft: ClassDraft, transform) =>
    Effect.try({ try: () => handled(transform(draft)), catch: messageOf }).pipe(
      Effect.flatMap(settle),
      Effect.tryMap({ try: (result) => checkedDraft(name, result === undefined ? draft : result), catch: messageOf })
    )
  ).pipe(
    Effect.mapError((cause) => transformFailed(name, cause)),
    Effect.either
  )
}
