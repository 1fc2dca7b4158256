import { randomUUID } from "node:crypto"
import { kinds, type Kind, type KubeObject, type Manifest, type ObjectRef, type Preconditions } from "@volguard/core"
import type { Cluster, DeleteOptions, WriteOptions } from "@volguard/runtime"
import { promised, type Promised } from "@volguard/runtime/promise"
import { vi } from "vitest"
import { DISRUPTION_BUDGET } from "../kubernetes/shapes.js"

const DEADLINE_MS = 90_000

export const pinned = ({ metadata: { uid, resourceVersion } }: KubeObject): Preconditions => ({ uid, resourceVersion })

function kindOf({ kind }: Manifest): Kind {
  const known = [...Object.values(kinds), DISRUPTION_BUDGET].find((each) => each.kind === kind)
  if (!known) throw new Error(`The suite does not know the kind ${kind}.`)
  return known
}

export const refTo = (object: Manifest): ObjectRef => ({
  kind: kindOf(object),
  name: object.metadata.name,
  namespace: object.metadata.namespace
})

/** Waits until `check` stops throwing. */
export const eventually = <A>(check: () => A | Promise<A>): Promise<A> =>
  vi.waitFor(check, { timeout: DEADLINE_MS, interval: 50 })

/** One test's own namespace, and short ways to work in it. */
export interface ClusterBench {
  readonly cluster: Promised<Cluster>
  readonly namespace: string
  create(manifest: Manifest, options?: WriteOptions): Promise<KubeObject>
  get<T extends KubeObject = KubeObject>(kind: Kind, name: string): Promise<T | undefined>
  /** The object as it is now. */
  reread<T extends KubeObject = KubeObject>(object: KubeObject): Promise<T | undefined>
  /** Conditional on the UID alone. */
  patch(object: KubeObject, mergePatch: object, options?: WriteOptions): Promise<KubeObject>
  /** Conditional on the UID alone. */
  delete(object: KubeObject, options?: DeleteOptions): Promise<void>
}

export async function openBench(port: Cluster): Promise<ClusterBench> {
  const cluster = promised(port)
  const namespace = `contract-${randomUUID().slice(0, 8)}`
  await cluster.create(kinds.Namespace, { metadata: { name: namespace } })
  const scoped = (kind: Kind): string | undefined => (kind.namespaced ? namespace : undefined)
  return {
    cluster,
    namespace,
    create(manifest, options) {
      const kind = kindOf(manifest)
      return cluster.create(kind, { ...manifest, metadata: { ...manifest.metadata, namespace: scoped(kind) } }, options)
    },
    get: <T>(kind: Kind, name: string) =>
      cluster.get({ kind, name, namespace: scoped(kind) }) as Promise<T | undefined>,
    reread: <T>(object: KubeObject) => cluster.get(refTo(object)) as Promise<T | undefined>,
    patch: (object, mergePatch, options) =>
      cluster.patch(refTo(object), { ...mergePatch }, { uid: object.metadata.uid }, options),
    delete: (object, options) => cluster.delete(refTo(object), { uid: object.metadata.uid }, options)
  }
}
