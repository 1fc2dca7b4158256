import { InvalidInputError, matchesSelector, parseSelector, type KubeObject } from "@volguard/core"
import type { Query } from "@volguard/runtime"
import { badRequest } from "./api-error.js"
import type { ApiServer } from "./server.js"
import type { ObjectChange, Watcher } from "./tables.js"

export function matcherOf({ name, namespace, labelSelector }: Query): (object: KubeObject) => boolean {
  try {
    const selector = labelSelector ? parseSelector(labelSelector) : []
    return ({ metadata }) =>
      (name === undefined || metadata.name === name) &&
      (namespace === undefined || metadata.namespace === namespace) &&
      matchesSelector(selector, metadata.labels)
  } catch (error) {
    throw error instanceof InvalidInputError ? badRequest(error.message) : error
  }
}

export type ObjectEvent = Pick<ObjectChange, "type" | "object">

/** A change as one watch sees it: entering its selection is an addition, and leaving it a deletion. */
function eventOf(change: ObjectChange, matches: (object: KubeObject) => boolean): ObjectEvent | undefined {
  const { type, object, previous } = change
  const was = previous !== undefined && matches(previous)
  if (type !== "Deleted" && matches(object)) return { type: was ? "Modified" : "Added", object }
  if (!was) return undefined
  const metadata = { ...previous.metadata, resourceVersion: object.metadata.resourceVersion }
  return { type: "Deleted", object: { ...previous, metadata } }
}

/** Replays what happened after `resourceVersion`, then follows. Gives the function that stops the watch. */
export function openWatch(
  server: ApiServer,
  query: Query,
  resourceVersion: string,
  onEvent: (event: ObjectEvent) => void,
  onEnd: Watcher["onEnd"]
): () => void {
  const { tables } = server
  const { kind } = server.resolve(query.kind)
  const matches = matcherOf(query)
  const from = Number(resourceVersion)
  if (!Number.isInteger(from) || from < 0) throw badRequest(`invalid resourceVersion: ${resourceVersion}`)
  const onChange = (change: ObjectChange): void => {
    const event = change.kind === kind && change.revision > from ? eventOf(change, matches) : undefined
    if (event) onEvent(event)
  }
  if (from > 0) tables.since(from).forEach(onChange)
  else for (const object of tables.list(kind).filter(matches)) onEvent({ type: "Added", object })
  const watcher = { onChange, onEnd }
  tables.watchers.add(watcher)
  return () => void tables.watchers.delete(watcher)
}
