import { decideVolumeExpansion, type ExpandVolumeRequest } from "@volguard/core"
import { checkVolumeExpansion, predictDefinition } from "@volguard/core/internal"
import { validated } from "../loop/define.js"
import type { Operation } from "../loop/operation.js"
import { defineStoreOperation } from "../store/define.js"
import type { Store } from "../store/port.js"

/**
 * Grows a store's volume through its layers and filesystem. It never shrinks one: a volume that is large enough is
 * done. Repeating the request finishes a growth that was interrupted.
 */
export const expandVolume = (request: ExpandVolumeRequest): Operation<Store> =>
  validated("expand", () => {
    checkVolumeExpansion(request)
    return defineStoreOperation({
      name: "expand",
      lock: request.name,
      observe: (store) => store.getDefinition(request.name),
      decide: (definition) => decideVolumeExpansion(request, definition),
      predict: predictDefinition
    })
  })
