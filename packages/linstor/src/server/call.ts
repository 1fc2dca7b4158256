import { lookUpProperty, sameName } from "@volguard/core"
import type { Definition, DoneOutcome, Properties, PropertyEdits } from "@volguard/core"
import { foldName, judgeNodeNames, volumeNotFound } from "@volguard/core/internal"
import type { Operation, Store, StoreAdmin, StorePage } from "@volguard/runtime"
import type { CopyKeeper } from "@volguard/runtime/internal"
import type { Promised } from "@volguard/runtime/promise"
import type * as Schema from "effect/Schema"
import type { PropertyTriple } from "../wire/index.js"
import { wholeNumber } from "./body.js"
import { refused, type Reply } from "./replies.js"

/** What a route gets for one request. Whatever it throws becomes an error envelope. */
export interface Call {
  readonly query: URLSearchParams
  /** A named part of the path, decoded. */
  param(name: string): string
  body<A, I>(schema: Schema.Schema<A, I>): Promise<A>
  /** For reads. Writes go through `perform`. */
  readonly store: Promised<Store>
  readonly admin: Promised<StoreAdmin>
  readonly copies: Promised<CopyKeeper>
  /** Runs an operation, and throws unless it is done. A client that hangs up does not stop it. */
  perform(operation: Operation<Store | StoreAdmin>): Promise<DoneOutcome>
}

/** Routes by method and path, such as `GET /v1/nodes/:node`. */
export type Routes = Readonly<Record<`${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /${string}`, Route>>
export type Route = (call: Call) => Promise<Reply>

export const DEFINITION = "/v1/resource-definitions/:name"

export const editsOf = (triple: PropertyTriple): PropertyEdits => ({
  set: triple.override_props,
  delete: triple.delete_props,
  deleteNamespaces: triple.delete_namespaces
})

/** Go and Python clients send an empty text or list for a field that they mean to leave out. */
export const unlessEmpty = <Value extends { readonly length: number }>(value: Value | undefined): Value | undefined =>
  value?.length === 0 ? undefined : value

/** The definition that the path names. */
export async function definitionOf(call: Call): Promise<Definition> {
  const name = call.param("name")
  const definition = await call.store.getDefinition(name)
  if (definition === undefined) throw refused(volumeNotFound(name))
  return definition
}

/** Checks that each of these is the store's node. */
export async function checkNodes(call: Call, names: readonly string[] = []): Promise<void> {
  if (names.length === 0) return
  const refusal = judgeNodeNames(await call.admin.getNode(), names)
  if (refusal) throw refused(refusal)
}

/** As in LINSTOR, a limit of 0 means all, and an offset counts only with a limit. */
function pageOf({ query }: Call): StorePage {
  const limit = wholeNumber("limit", query.get("limit") ?? "0")
  const offset = wholeNumber("offset", query.get("offset") ?? "0")
  return limit === 0 ? {} : { limit, offset }
}

export function paged<Item>(call: Call, items: readonly Item[]): readonly Item[] {
  const { offset = 0, limit = items.length } = pageOf(call)
  return items.slice(offset, offset + limit)
}

/** Whether a name passes a query's filter, which lists names in any case. */
export const passes = ({ query }: Call, filter: string, name = ""): boolean =>
  !query.has(filter) || query.getAll(filter).some((wanted) => sameName(wanted, name))

/** Whether properties pass the query's `props` filter: each entry is `KEY` or `KEY=VALUE`. */
export const hasProps = ({ query }: Call, properties: Properties = {}): boolean =>
  query.getAll("props").every((entry) => {
    const [key = "", wanted] = entry.split(/=(.*)/s)
    const value = lookUpProperty(key, properties)
    return value !== undefined && (wanted === undefined || value === wanted)
  })

/** Reads only the definitions that a filter names, so that the cost does not grow with the store. */
export async function namedDefinitions(call: Call, filter: string): Promise<readonly Definition[]> {
  if (!call.query.has(filter)) return call.store.listDefinitions({})
  const found = await Promise.all(namesIn(call, filter).map((name) => call.store.getDefinition(name)))
  return found.filter((definition) => definition !== undefined)
}

export const namesIn = ({ query }: Call, filter: string): string[] =>
  [...new Set(query.getAll(filter).map(foldName))].sort()

/** One page of the definitions that pass the query's filters. */
export async function definitionPage(call: Call): Promise<readonly Definition[]> {
  if (!call.query.has("resource_definitions") && !call.query.has("props")) {
    return call.store.listDefinitions(pageOf(call))
  }
  const definitions = await namedDefinitions(call, "resource_definitions")
  return paged(
    call,
    definitions.filter(({ properties }) => hasProps(call, properties))
  )
}
