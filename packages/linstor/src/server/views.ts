// The store's objects as LINSTOR's clients expect them.
import {
  resolveLayers,
  volumeStatus,
  type DefinedVolume,
  type Definition,
  type Group,
  type LayerStack,
  type Snapshot,
  type SnapshotState,
  type StoreNode,
  type StorePool
} from "@volguard/core"
import { readGroupSettings, readMarker, withoutMarkers } from "@volguard/core/internal"
import type * as Wire from "../wire/index.js"

const kibOf = (bytes: bigint): number => Number((bytes + 1023n) / 1024n)

export const bytesOfKiB = (kib: number): bigint => BigInt(kib) * 1024n

export const volumeDefinitionView = (volume: DefinedVolume): Wire.VolumeDefinition => ({
  volume_number: volume.number,
  size_kib: kibOf(volume.sizeBytes),
  props: volume.properties ?? {},
  flags: volume.pendingGrowth === "running" || volume.pendingGrowth === "interrupted" ? ["RESIZE"] : []
})

function flagsOf(definition: Definition): string[] {
  switch (volumeStatus(definition)) {
    case "deleting":
      return ["DELETE"]
    case "failed":
      return ["FAILED"]
    // CLONING is the one flag that keeps linstor-csi from handing a definition out, so every unfinished one has it.
    case "unfinished":
      return readMarker(definition)?.operation === "restore" ? ["CLONING", "RESTORE_TARGET"] : ["CLONING"]
    default:
      return []
  }
}

export const definitionView = (definition: Definition, withVolumes = false): Wire.ResourceDefinition => ({
  name: definition.name,
  uuid: definition.id,
  resource_group_name: definition.group,
  props: definition.properties,
  flags: flagsOf(definition),
  layer_data: definition.layers?.map((type) => ({ type })),
  ...(withVolumes && { volume_definitions: definition.volumes.map(volumeDefinitionView) })
})

function layerTree([type, ...below]: LayerStack): Wire.LayerObject {
  // linstor-csi calls a volume abnormal if DRBD gives it no promotion score.
  const data = type === "DRBD" && { drbd: { node_id: 0, promotion_score: 10_100, may_promote: true } }
  return { type, children: below.length > 0 ? [layerTree(below)] : [], ...data }
}

/** An unfinished copy shows no replica, because linstor-csi takes one as proof that the data is there. */
export function replicaViews(definition: Definition, node: StoreNode): Wire.Resource[] {
  if (volumeStatus(definition) === "unfinished") return []
  const layers = resolveLayers(definition.layers)
  return definition.replicas.map((replica) => {
    const pool = replica.pool === undefined ? node.pools[0] : node.pools.find(({ name }) => name === replica.pool)
    return {
      name: definition.name,
      node_name: replica.node,
      uuid: definition.id,
      props: {},
      flags: definition.deleting ? ["DELETE"] : [],
      layer_object: layerTree(layers),
      state: { in_use: replica.inUse },
      volumes: definition.volumes.map((volume) => ({
        volume_number: volume.number,
        storage_pool_name: pool?.name ?? replica.pool,
        provider_kind: pool?.kind ?? "LVM_THIN",
        // Beneath another layer the backing file is not the volume: writing to it would destroy that layer's metadata.
        device_path: volume.devicePath ?? (layers.length === 1 && !replica.inUse ? volume.path : undefined),
        allocated_size_kib: kibOf(volume.backingBytes ?? volume.sizeBytes),
        usable_size_kib: kibOf(volume.usableBytes ?? volume.sizeBytes),
        props: {},
        state: { disk_state: replica.usable ? "UpToDate" : "Inconsistent" }
      }))
    }
  })
}

const SNAPSHOT_FLAGS: Readonly<Record<SnapshotState, readonly string[]>> = {
  pending: [],
  ready: ["SUCCESSFUL"],
  failed: ["FAILED_DEPLOYMENT"],
  deleting: ["DELETE"]
}

export const snapshotView = (snapshot: Snapshot): Wire.Snapshot => ({
  name: snapshot.name,
  resource_name: snapshot.source,
  uuid: snapshot.id,
  nodes: snapshot.nodes,
  flags: SNAPSHOT_FLAGS[snapshot.state],
  snapshot_definition_props: snapshot.properties,
  resource_definition_props: withoutMarkers(snapshot.sourceProperties),
  volume_definitions: snapshot.volumes.map(({ number, sizeBytes }) => ({
    volume_number: number,
    size_kib: kibOf(sizeBytes)
  })),
  snapshots: snapshot.nodes.map((node) => ({
    snapshot_name: snapshot.name,
    node_name: node,
    uuid: snapshot.id,
    create_timestamp: snapshot.createdAt
  }))
})

export function groupView(group: Group): Wire.ResourceGroup {
  const settings = readGroupSettings(group) ?? {}
  return {
    name: group.name,
    uuid: group.id,
    description: settings.description,
    props: withoutMarkers(group.properties),
    select_filter: {
      place_count: settings.count ?? 1,
      node_name_list: settings.nodes,
      storage_pool_list: settings.pools,
      provider_list: settings.providers,
      layer_stack: group.layers
    }
  }
}

export const nodeView = (node: StoreNode, layers: LayerStack): Wire.Node => ({
  name: node.name,
  type: "COMBINED",
  connection_status: "ONLINE",
  props: {},
  net_interfaces: [{ name: "default", address: "127.0.0.1" }],
  storage_providers: node.pools.map(({ kind }) => kind),
  resource_layers: layers
})

export const poolView = (node: StoreNode, pool: StorePool): Wire.StoragePool => ({
  storage_pool_name: pool.name,
  node_name: node.name,
  provider_kind: pool.kind,
  props: {},
  free_capacity: Number(pool.freeBytes / 1024n),
  total_capacity: Number(pool.totalBytes / 1024n),
  free_space_mgr_name: `${node.name};${pool.name}`,
  supports_snapshots: true
})
