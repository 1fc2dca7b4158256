import { done, parseName, type CloneVolumeRequest, type RestoreVolumeRequest } from "@volguard/core"
import {
  decideCheckedCopy,
  decidePreparation,
  parseCloneRequest,
  parseRestoreRequest,
  predictCopy,
  quoted,
  readMarker,
  requestOfMarker,
  type CopyRequest
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { validated } from "../loop/define.js"
import type { Operation } from "../loop/operation.js"
import { defineStoreOperation } from "../store/define.js"
import type { Store } from "../store/port.js"
import { observeCopy } from "./observe.js"

export const checkedCopy = (request: CopyRequest): Operation<Store> =>
  defineStoreOperation({
    name: request.operation,
    lock: request.target,
    observe: (store, call) => observeCopy(store, call, request),
    decide: (observed, moment) => decideCheckedCopy(request, observed, moment),
    predict: predictCopy
  })

/**
 * Copies a volume, as of one moment, to a new name. Repeating the request resumes it, or answers done.
 *
 * On a store with no conditional write, also provide a journal that all runners share.
 */
export const cloneVolume = (request: CloneVolumeRequest): Operation<Store> =>
  validated("clone", () => checkedCopy(parseCloneRequest(request)))

/**
 * Makes a new volume from a snapshot. Repeating the request resumes it, or answers done.
 *
 * On a store with no conditional write, also provide a journal that all runners share.
 */
export const restoreVolume = (request: RestoreVolumeRequest): Operation<Store> =>
  validated("restore", () => checkedCopy(parseRestoreRequest(request)))

/** Carries on with the clone or restore that marked `target`, from its marker alone. It never starts one. */
export const resumeCopy = ({ target }: { readonly target: string }): Operation<Store> =>
  validated("resume", () =>
    defineStoreOperation({
      name: "resume",
      lock: parseName("volume", target),
      observe: (store, call) =>
        Effect.gen(function* () {
          const found = yield* store.getDefinition(target)
          const marker = found && readMarker(found)
          const request = marker && requestOfMarker(marker)
          if (request === undefined) return undefined
          const observed = yield* observeCopy(store, call, request)
          return observed.target?.id === found?.id ? { request, observed } : undefined
        }),
      decide: (found, moment) =>
        found
          ? decideCheckedCopy(found.request, found.observed, moment)
          : done("NothingToResume", `No clone or restore has marked ${quoted(target)}.`)
    })
  )

/** Gives a target the volumes of a snapshot and no data, creating it if need be. A restore can then take it. */
export const restoreVolumeDefinitions = (
  request: Pick<RestoreVolumeRequest, "source" | "snapshot" | "target">
): Operation<Store> =>
  validated("prepare", () => {
    const checked = parseRestoreRequest({ ...request, allowPrepared: true })
    return defineStoreOperation({
      name: "prepare",
      lock: checked.target,
      observe: (store, call) => observeCopy(store, call, checked),
      decide: (observed) => {
        // This request has no shape, so it agrees with whichever one a restore has already begun with.
        const shape = (observed.target && readMarker(observed.target)?.shape) ?? checked.shape
        return decidePreparation({ ...checked, shape }, observed)
      },
      predict: predictCopy
    })
  })
