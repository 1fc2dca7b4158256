// The objects that replies carry. Some are also parts of requests.
import * as Schema from "effect/Schema"
import { Envelope } from "./envelope.js"
import { Count, Flag, KiB, maybe, Props, Text, Texts } from "./fields.js"

const LayerData = maybe(Schema.Array(Schema.Struct({ type: Schema.String, data: Schema.optional(Schema.Unknown) })))

export const VolumeDefinition = Schema.Struct({
  volume_number: Count,
  size_kib: KiB,
  props: Props,
  flags: Texts,
  layer_data: LayerData,
  uuid: Text
})
export type VolumeDefinition = typeof VolumeDefinition.Type

export const ResourceDefinition = Schema.Struct({
  name: Schema.String,
  external_name: Text,
  props: Props,
  flags: Texts,
  layer_data: LayerData,
  uuid: Text,
  resource_group_name: Text,
  volume_definitions: maybe(Schema.Array(VolumeDefinition))
})
export type ResourceDefinition = typeof ResourceDefinition.Type

export const SelectFilter = Schema.Struct({
  place_count: Count,
  additional_place_count: Count,
  node_name_list: Texts,
  storage_pool: Text,
  storage_pool_list: Texts,
  storage_pool_diskless_list: Texts,
  not_place_with_rsc: Texts,
  not_place_with_rsc_regex: Text,
  replicas_on_same: Texts,
  replicas_on_different: Texts,
  x_replicas_on_different_map: maybe(Schema.Record({ key: Schema.String, value: Schema.Int })),
  layer_stack: Texts,
  provider_list: Texts,
  diskless_on_remaining: Flag,
  diskless_type: Text,
  overprovision: maybe(Schema.Number),
  port_count: Count
})
export type SelectFilter = typeof SelectFilter.Type

export const ResourceGroup = Schema.Struct({
  name: Schema.String,
  description: Text,
  props: Props,
  select_filter: maybe(SelectFilter),
  uuid: Text,
  peer_slots: Count
})
export type ResourceGroup = typeof ResourceGroup.Type

/** A replica's layers, from the top down. */
export interface LayerObject {
  readonly type?: string | undefined
  readonly children?: readonly LayerObject[] | null | undefined
}
const LayerObject: Schema.Schema<LayerObject> = Schema.Struct({
  type: Schema.optional(Schema.String),
  children: Schema.optional(Schema.NullOr(Schema.Array(Schema.suspend(() => LayerObject))))
})

export const Volume = Schema.Struct({
  volume_number: Count,
  storage_pool_name: Text,
  provider_kind: Text,
  device_path: Text,
  allocated_size_kib: maybe(Schema.Number),
  usable_size_kib: maybe(Schema.Number),
  props: Props,
  flags: Texts,
  state: maybe(Schema.Struct({ disk_state: Text })),
  uuid: Text
})
export type Volume = typeof Volume.Type

/** A replica, as `view/resources` lists it. */
export const Resource = Schema.Struct({
  name: Schema.String,
  node_name: Schema.String,
  props: Props,
  flags: Texts,
  layer_object: maybe(LayerObject),
  state: maybe(Schema.Struct({ in_use: Flag })),
  uuid: Text,
  create_timestamp: Count,
  volumes: maybe(Schema.Array(Volume))
})
export type Resource = typeof Resource.Type

const SnapshotVolumeDefinition = Schema.Struct({
  volume_number: Count,
  size_kib: KiB,
  snapshot_volume_definition_props: Props,
  volume_definition_props: Props
})

const SnapshotNode = Schema.Struct({
  snapshot_name: Text,
  node_name: Text,
  create_timestamp: Count,
  flags: Texts,
  uuid: Text
})

export const Snapshot = Schema.Struct({
  name: Schema.String,
  resource_name: Text,
  nodes: Texts,
  props: Props,
  snapshot_definition_props: Props,
  resource_definition_props: Props,
  flags: Texts,
  volume_definitions: maybe(Schema.Array(SnapshotVolumeDefinition)),
  uuid: Text,
  snapshots: maybe(Schema.Array(SnapshotNode))
})
export type Snapshot = typeof Snapshot.Type

export const Node = Schema.Struct({
  name: Schema.String,
  type: Text,
  flags: Texts,
  props: Props,
  net_interfaces: maybe(Schema.Array(Schema.Struct({ name: Schema.String, address: Text }))),
  connection_status: Text,
  uuid: Text,
  storage_providers: Texts,
  resource_layers: Texts
})
export type Node = typeof Node.Type

export const StoragePool = Schema.Struct({
  storage_pool_name: Schema.String,
  node_name: Text,
  provider_kind: Text,
  props: Props,
  free_capacity: maybe(Schema.Union(Schema.Number, Schema.BigIntFromSelf)),
  total_capacity: maybe(Schema.Union(Schema.Number, Schema.BigIntFromSelf)),
  free_space_mgr_name: Text,
  supports_snapshots: Flag,
  uuid: Text
})
export type StoragePool = typeof StoragePool.Type

export const ControllerVersion = Schema.Struct({
  version: Schema.String,
  git_hash: Text,
  build_time: Text,
  rest_api_version: Schema.String
})
export type ControllerVersion = typeof ControllerVersion.Type

/** The `git_hash` by which our client knows our server. */
export const VOLGUARD_GIT_HASH = "volguard"

/** The answer to a clone. LINSTOR sends this object with an HTTP 500 too. */
export const CloneStarted = Schema.Struct({
  location: Text,
  source_name: Text,
  clone_name: Text,
  messages: maybe(Envelope)
})
export type CloneStarted = typeof CloneStarted.Type

export const CloneStatus = Schema.Struct({ status: Schema.Literal("CLONING", "COMPLETE", "FAILED") })
export type CloneStatus = typeof CloneStatus.Type

/** `status` is `unset`, `locked` or `unlocked`. */
export const PassphraseStatus = Schema.Struct({ status: Schema.String })
export type PassphraseStatus = typeof PassphraseStatus.Type

export const KeyValueStore = Schema.Struct({ name: Schema.String, props: Props })
export type KeyValueStore = typeof KeyValueStore.Type
