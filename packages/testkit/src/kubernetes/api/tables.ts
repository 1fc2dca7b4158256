import type { Kind, KubeObject } from "@volguard/core"
import { ApiError } from "./api-error.js"
import { freezeJson } from "./json.js"

/** One stored change to an object. */
export interface ObjectChange {
  readonly revision: number
  readonly type: "Added" | "Modified" | "Deleted"
  readonly kind: Kind
  /** The object after the change; for a removal, its last state. */
  readonly object: KubeObject
  readonly previous: KubeObject | undefined
  /** `client` for a write through a port or over HTTP, `admin`, or the name of an actor. */
  readonly by: string
}

export interface Watcher {
  onChange(change: ObjectChange): void
  /** The server has hung up: in good order, or not. */
  onEnd(dropped: boolean): void
}

interface Table {
  readonly objects: Map<string, KubeObject>
  sorted: readonly KubeObject[] | undefined
  revision: number
}

export const keyOf = (name: string, namespace: string | undefined): string => `${namespace ?? ""}/${name}`

/** What etcd is to the API server: frozen objects, one counter of revisions, and the history that watches replay. */
export class Tables {
  revision = 0
  /** Who is writing just now. */
  author = "client"
  readonly history: ObjectChange[] = []
  readonly watchers = new Set<Watcher>()
  readonly uids = new Set<string>()
  /** By UID, the objects that have an owner or are terminating: all that the garbage collector has to look at. */
  readonly collectable = new Map<string, KubeObject>()
  private compactedTo = 0
  private readonly tables = new Map<Kind, Table>()

  /** `kind` is the very object that the server has registered. */
  private table(kind: Kind): Table {
    let table = this.tables.get(kind)
    if (!table) this.tables.set(kind, (table = { objects: new Map(), sorted: [], revision: 0 }))
    return table
  }

  get(kind: Kind, name: string, namespace: string | undefined): KubeObject | undefined {
    return this.table(kind).objects.get(keyOf(name, namespace))
  }

  /** In key order, as etcd gives them. */
  list(kind: Kind, namespace?: string): readonly KubeObject[] {
    const table = this.table(kind)
    const all = (table.sorted ??= [...table.objects].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, object]) => object))
    return namespace === undefined ? all : all.filter((object) => object.metadata.namespace === namespace)
  }

  revisionOf(kind: Kind): number {
    return this.table(kind).revision
  }

  /** Takes `draft` over, and gives it the next resourceVersion. */
  commit(type: ObjectChange["type"], kind: Kind, draft: KubeObject): KubeObject {
    const revision = this.revision + 1
    const own = Object.isFrozen(draft.metadata) ? { ...draft, metadata: { ...draft.metadata } } : draft
    Object.assign(own.metadata, { resourceVersion: String(revision) })
    const object = freezeJson(own)
    const previous = this.get(kind, object.metadata.name, object.metadata.namespace)
    this.apply({ revision, type, kind, object, previous, by: this.author })
    return object
  }

  apply(change: ObjectChange): void {
    const { revision, type, kind, object } = change
    const { name, namespace, uid, ownerReferences, deletionTimestamp } = object.metadata
    const table = this.table(kind)
    const key = keyOf(name, namespace)
    this.revision = revision
    table.sorted = undefined
    table.revision = revision
    if (type === "Deleted") {
      table.objects.delete(key)
      this.uids.delete(uid)
    } else {
      table.objects.set(key, object)
      this.uids.add(uid)
    }
    if (type !== "Deleted" && (ownerReferences || deletionTimestamp)) this.collectable.set(uid, object)
    else this.collectable.delete(uid)
    this.history.push(change)
    for (const watcher of [...this.watchers]) watcher.onChange(change)
  }

  /** Every change after `revision`. Throws 410 if some of them have been compacted away. */
  since(revision: number): readonly ObjectChange[] {
    if (revision >= this.compactedTo) return this.history.slice(revision)
    throw new ApiError(410, "Expired", `too old resource version: ${revision} (${this.compactedTo})`)
  }

  /** The objects of a kind as they stood at an earlier revision. */
  listAt(kind: Kind, revision: number): readonly KubeObject[] {
    const objects = new Map(this.table(kind).objects)
    for (const change of this.history.slice(revision).reverse()) {
      if (change.kind !== kind) continue
      const key = keyOf(change.object.metadata.name, change.object.metadata.namespace)
      if (change.previous) objects.set(key, change.previous)
      else objects.delete(key)
    }
    return [...objects].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, object]) => object)
  }

  compact(): void {
    this.compactedTo = this.revision
  }
}
