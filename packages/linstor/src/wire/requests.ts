// Request bodies. The server decodes them with `onExcessProperty: "error"`; the client only takes their types.
import * as Schema from "effect/Schema"
import { Count, Flag, KiB, maybe, propertyTriple, Props, Text, Texts } from "./fields.js"
import { ResourceDefinition, SelectFilter, Snapshot, VolumeDefinition } from "./objects.js"

const snapshotCopying = { snap_names: Texts, copy_all_snaps: Flag }

export const ResourceDefinitionCreate = Schema.Struct({
  resource_definition: ResourceDefinition,
  drbd_port: Count,
  drbd_secret: Text,
  drbd_peer_slots: Count,
  drbd_transport_type: Text
})
export type ResourceDefinitionCreate = typeof ResourceDefinitionCreate.Type

export const ResourceDefinitionModify = Schema.Struct({
  ...propertyTriple,
  layer_stack: Texts,
  resource_group: Text,
  drbd_port: Count,
  drbd_peer_slots: Count
})
export type ResourceDefinitionModify = typeof ResourceDefinitionModify.Type

export const VolumeDefinitionCreate = Schema.Struct({
  volume_definition: VolumeDefinition,
  drbd_minor_number: Count,
  passphrase: Text
})
export type VolumeDefinitionCreate = typeof VolumeDefinitionCreate.Type

export const VolumeDefinitionModify = Schema.Struct({ ...propertyTriple, size_kib: maybe(KiB), flags: Texts })
export type VolumeDefinitionModify = typeof VolumeDefinitionModify.Type

export const CloneRequest = Schema.Struct({
  ...propertyTriple,
  name: Text,
  external_name: Text,
  use_zfs_clone: Flag,
  layer_list: Texts,
  volume_passphrases: Texts,
  resource_group: Text,
  src_snap_name: Text
})
export type CloneRequest = typeof CloneRequest.Type

/** The body of both `snapshot-restore-volume-definition` and `snapshot-restore-resource`. */
export const SnapshotRestore = Schema.Struct({ to_resource: Schema.String, nodes: Texts, stor_pool_rename: Props })
export type SnapshotRestore = typeof SnapshotRestore.Type

export const MultiSnapshotCreate = Schema.Struct({ snapshots: Schema.Array(Snapshot) })
export type MultiSnapshotCreate = typeof MultiSnapshotCreate.Type

export const AutoPlaceRequest = Schema.Struct({
  ...snapshotCopying,
  diskless_on_remaining: Flag,
  select_filter: maybe(SelectFilter),
  layer_list: Texts
})
export type AutoPlaceRequest = typeof AutoPlaceRequest.Type

export const MakeAvailable = Schema.Struct({
  ...snapshotCopying,
  diskful: Flag,
  layer_list: Texts,
  drbd_tcp_ports: maybe(Schema.Array(Schema.Int))
})
export type MakeAvailable = typeof MakeAvailable.Type

export const ResourceGroupModify = Schema.Struct({
  ...propertyTriple,
  ...snapshotCopying,
  description: Text,
  select_filter: maybe(SelectFilter),
  peer_slots: Count
})
export type ResourceGroupModify = typeof ResourceGroupModify.Type

export const ResourceCreate = Schema.Struct({
  ...snapshotCopying,
  resource: Schema.Struct({ name: Text, node_name: Text, props: Props, flags: Texts }),
  layer_list: Texts,
  drbd_node_id: Count,
  drbd_tcp_ports: maybe(Schema.Array(Schema.Int))
})
export type ResourceCreate = typeof ResourceCreate.Type

export const VolumeGroup = Schema.Struct({ volume_number: Count, props: Props, flags: Texts, uuid: Text })
export type VolumeGroup = typeof VolumeGroup.Type

export const Passphrase = Schema.Struct({ new_passphrase: Text, old_passphrase: Text })
export type Passphrase = typeof Passphrase.Type
