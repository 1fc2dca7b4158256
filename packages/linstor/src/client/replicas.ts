import type { LayerStack, Replica } from "@volguard/core"
import { foldName, LAYER_KINDS } from "@volguard/core/internal"
import type { LayerObject, Resource, Volume } from "../wire/index.js"

const DISKLESS_FLAGS = ["DISKLESS", "DRBD_DISKLESS", "TIE_BREAKER", "NVME_INITIATOR", "EBS_INITIATOR"]
const UNUSABLE_FLAGS = ["DELETE", "DRBD_DELETE", "INACTIVE", "EVICTED", "DISK_ADDING", "DISK_REMOVING"]
/** blockstor adds a percentage to a state, and shows the sender of a resync by that role. */
const WHOLE_DISK = /^(UpToDate|Created|SyncSource|PausedSyncS)\b/

export const hasFlag = (object: { readonly flags?: readonly string[] }, ...flags: readonly string[]): boolean =>
  object.flags?.some((flag) => flags.includes(flag)) ?? false

export const isDiskful = (replica: Resource): boolean => !hasFlag(replica, ...DISKLESS_FLAGS)

/** `undefined` for an empty list, which is how a server shows a stack that was never recorded. */
export function stackOf(names: readonly string[] = []): LayerStack | undefined {
  const stack = names.flatMap((name) => LAYER_KINDS.find((kind) => kind === foldName(name)) ?? [])
  return stack.length > 0 ? stack : undefined
}

/** The first child carries the data; the others hold metadata or a cache. */
const layerNames = (layer: LayerObject | undefined): string[] =>
  layer?.type === undefined ? [] : [layer.type, ...layerNames(layer.children?.[0])]

export const stackOfReplica = (replica: Resource): LayerStack | undefined => stackOf(layerNames(replica.layer_object))

/** Only DRBD reports a disk state. Without it, a device is the one sign that the volume exists. */
function isWhole({ state, device_path }: Volume, hasDrbd: boolean): boolean {
  if (state?.disk_state) return WHOLE_DISK.test(state.disk_state)
  return !hasDrbd && Boolean(device_path)
}

export function toReplica(replica: Resource, volumeNumbers: readonly number[], hasData: boolean): Replica {
  const { node_name, state, volumes = [], props } = replica
  const hasDrbd = replica.layer_object?.type === "DRBD"
  const pool = volumes[0]?.storage_pool_name ?? props?.StorPoolName
  const holdsAll = volumeNumbers.every((number) =>
    volumes.some((volume) => (volume.volume_number ?? 0) === number && isWhole(volume, hasDrbd))
  )
  return {
    node: node_name,
    usable: hasData && holdsAll && isDiskful(replica) && !hasFlag(replica, ...UNUSABLE_FLAGS),
    inUse: state?.in_use === true,
    ...(!isDiskful(replica) && { diskless: true }),
    ...(pool !== undefined && { pool })
  }
}
