import type { AttachVolumeRequest, DetachVolumeRequest } from "@volguard/core"
import {
  decideAttach,
  decideDetach,
  parseAttachmentRequest,
  type AttachmentObservation,
  type AttachmentSighting,
  type AttachmentStep
} from "@volguard/core/internal"
import { defineOperation, PortError, Store, type Operation } from "@volguard/runtime"
import { validated } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import type { VolumeRow } from "./catalog/rows.js"
import { livingDefinition, pinnedDefinition } from "./catalog/tables.js"
import { underLock, type LocalContext } from "./context.js"
import { localContextOf } from "./open.js"

const embedded: Effect.Effect<LocalContext, PortError, Store> = Effect.flatMap(Store, (store) => {
  const context = localContextOf(store)
  if (context) return Effect.succeed(context)
  return new PortError({
    reason: "Refused",
    code: "AttachUnsupported",
    message: "Only the embedded store's volumes can be attached and detached here.",
    remedy: "On LINSTOR, use the volume's device on a node that has a replica."
  })
})

const sight = (
  { manager }: LocalContext,
  { number, device = "" }: VolumeRow,
  probe: boolean
): Effect.Effect<AttachmentSighting, PortError> =>
  Effect.gen(function* () {
    const { attached = false, opened = false, mountPoint } = (yield* manager.status(device)) ?? {}
    // The record outlives a reboot, so only the kernel can say that an attachment still stands.
    const devicePath = attached && probe ? (yield* manager.read(device)).devicePath : undefined
    return { number, device, opened: attached || opened, mountPoint, devicePath }
  })

const observe = (name: string, probe: boolean): Effect.Effect<AttachmentObservation, PortError, Store> =>
  Effect.gen(function* () {
    const context = yield* embedded
    const found = yield* (yield* Store).getDefinition(name)
    if (found?.data !== "present") return { found, devices: [] }
    const { volumes } = yield* context.catalog.read((sql) => pinnedDefinition(sql, found))
    return { found, devices: yield* Effect.forEach(volumes, (volume) => sight(context, volume, probe)) }
  })

const perform = ({ _tag, ref, device, mountPoint }: AttachmentStep): Effect.Effect<void, PortError, Store> =>
  Effect.flatMap(embedded, (context) => {
    const { catalog, manager, key } = context
    // Under the definition's lock, so that a delete sees the attachment or this sees the delete.
    const attach = Effect.zipRight(
      catalog.read((sql) => livingDefinition(sql, ref)),
      manager.attach({ id: device, mountPoint, key })
    )
    return underLock(context, ref, _tag === "Attach" ? Effect.asVoid(attach) : manager.detach(device))
  })

/**
 * Opens a volume of the embedded store as a block device, and mounts it if asked. It needs root. A copy first gets a
 * filesystem UUID and a DRBD generation of its own. `details.volumes` gives each `devicePath`. Repeat it after a reboot.
 */
export const attachVolume = (request: AttachVolumeRequest): Operation<Store> =>
  validated("attach", () => {
    const checked = parseAttachmentRequest(request, "Attach")
    const decide = (observed: AttachmentObservation) => decideAttach(checked, observed)
    return defineOperation({ name: "attach", observe: observe(checked.name, true), decide, perform })
  })

/** Unmounts a volume of the embedded store and closes its layers. It refuses one that is still being used. */
export const detachVolume = (request: DetachVolumeRequest): Operation<Store> =>
  validated("detach", () => {
    const checked = parseAttachmentRequest(request, "Detach")
    const decide = (observed: AttachmentObservation) => decideDetach(checked, observed)
    return defineOperation({ name: "detach", observe: observe(checked.name, false), decide, perform })
  })
