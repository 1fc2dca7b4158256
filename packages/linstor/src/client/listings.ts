// The listings that the client reads, with the fields that only blockstor sends.
import * as Schema from "effect/Schema"
import {
  maybe,
  Node,
  Props,
  Resource,
  ResourceDefinition,
  ResourceGroup,
  Snapshot,
  StoragePool,
  Text
} from "../wire/index.js"
import type { Listing } from "./api.js"

const listing = <A, I>(path: string, item: Schema.Schema<A, I>, keyOf: (item: A) => string): Listing<A, I> => ({
  path,
  schema: Schema.Array(item),
  keyOf
})

const ListedDefinition = Schema.Struct({
  ...ResourceDefinition.fields,
  effective_props: maybe(Schema.Record({ key: Schema.String, value: Schema.Struct({ scope: Text }) }))
})
export type ListedDefinition = typeof ListedDefinition.Type

const ListedSnapshot = Schema.Struct({ ...Snapshot.fields, resource_name: Schema.String, annotations: Props })
export type ListedSnapshot = typeof ListedSnapshot.Type

export const DEFINITIONS = listing("resource-definitions", ListedDefinition, ({ name }) => name)
export const REPLICAS = listing("view/resources", Resource, (item) => `${item.name}/${item.node_name}`)
export const SNAPSHOTS = listing("view/snapshots", ListedSnapshot, (item) => `${item.resource_name}/${item.name}`)
export const GROUPS = listing("resource-groups", ResourceGroup, ({ name }) => name)
export const NODES = listing("nodes", Node, ({ name }) => name)
export const POOLS = listing("view/storage-pools", StoragePool, (item) => `${item.node_name}/${item.storage_pool_name}`)
