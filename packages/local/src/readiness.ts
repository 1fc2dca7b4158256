import type { StoreNeeds, StoreReadiness } from "@volguard/core"
import type { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import { devicesOf } from "./catalog/rows.js"
import { findDefinition, findSnapshot } from "./catalog/tables.js"
import type { LocalContext } from "./context.js"
import { inspectImage } from "./images.js"

/** A check's refusal is an answer. Its failure is not, and ends the read. */
const refusalOf = (check: Effect.Effect<unknown, PortError>): Effect.Effect<PortError | undefined, PortError> =>
  Effect.catchIf(Effect.as(check, undefined), ({ reason }) => reason === "Refused", Effect.succeed)

const judgeCopy = (
  context: LocalContext,
  needs: StoreNeeds,
  source: string
): Effect.Effect<PortError | undefined, PortError> =>
  Effect.gen(function* () {
    const { manager, key } = context
    const row = yield* context.catalog.read((sql) =>
      needs.snapshot === undefined ? findDefinition(sql, source) : findSnapshot(sql, source, needs.snapshot)
    )
    const ids = row ? devicesOf(row) : []
    if (needs.grows || needs.layers.includes("LUKS")) {
      const refusal = yield* refusalOf(Effect.forEach(ids, (id) => manager.checkGrow({ id, key })))
      if (refusal && (needs.grows || refusal.code === "WrongKey")) return refusal
    }
    return needs.snapshot === undefined ? yield* refusalOf(manager.checkSnapshot(ids)) : undefined
  })

export const getReadiness = (context: LocalContext, needs: StoreNeeds): Effect.Effect<StoreReadiness, PortError> =>
  Effect.gen(function* () {
    const { layers, source, filesystem, pool } = needs
    const { manager, key } = context
    const image = needs.image === undefined ? undefined : yield* inspectImage(context, needs.image)
    const sizeBytes = image?.sizeBytes ?? needs.sizeBytes ?? 1n
    const refusal = yield* source === undefined
      ? refusalOf(manager.checkCreate({ layers, sizeBytes, filesystem, pool, key, fromFile: image && needs.image }))
      : judgeCopy(context, needs, source)
    return {
      nodes: [context.node],
      key: key === undefined ? "missing" : refusal?.code === "WrongKey" ? "wrong" : "available",
      ...(image && { image }),
      ...(refusal && {
        obstacle: {
          code: refusal.code ?? refusal.reason,
          message: refusal.message,
          remedy: refusal.remedy ?? "Correct the request."
        }
      })
    }
  })
