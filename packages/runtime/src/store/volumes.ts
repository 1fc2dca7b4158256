import type { CreateVolumeRequest, ExportVolumeRequest } from "@volguard/core"
import {
  decideCreation,
  decideExport,
  needsOfCreation,
  parseCreation,
  parseExportRequest,
  predictDefinition,
  shapeOfCreation,
  type CreationObservation
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { validated } from "../loop/define.js"
import type { Operation } from "../loop/operation.js"
import { defineStoreOperation } from "./define.js"
import type { Store } from "./port.js"

/** Makes a volume that is empty, or that holds an image. Repeating the request resumes it, or answers done. */
export const createVolume = (request: CreateVolumeRequest): Operation<Store> =>
  validated("create", () => {
    const creation = parseCreation(request)
    return defineStoreOperation<CreationObservation>({
      name: "create",
      lock: creation.name,
      observe: (store) =>
        Effect.gen(function* () {
          const { capabilities } = store
          const target = yield* store.getDefinition(creation.name)
          if (target && creation.image === undefined) return { capabilities, target }
          const readiness = yield* store.getReadiness(needsOfCreation(creation))
          const group = target ? undefined : yield* store.getGroup(shapeOfCreation(creation).group)
          return { capabilities, target, readiness, group }
        }),
      decide: (observed, moment) => decideCreation(creation, observed, moment),
      predict: (observed, step) => ({ ...observed, target: predictDefinition(observed.target, step) })
    })
  })

/** Writes a finished volume's bytes to a new file, which appears whole or not at all. */
export const exportVolume = (request: ExportVolumeRequest): Operation<Store> =>
  validated("export", () => {
    const checked = parseExportRequest(request)
    return defineStoreOperation({
      name: "export",
      lock: checked.name,
      observe: (store, call) =>
        Effect.map(store.getDefinition(checked.name), (found) => ({
          capabilities: store.capabilities,
          found,
          written: call.performed.length > 0
        })),
      decide: (observed) => decideExport(checked, observed)
    })
  })
