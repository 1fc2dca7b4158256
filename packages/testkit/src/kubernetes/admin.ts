import { kinds, type Kind, type KubeObject, type Manifest, type ObjectRef } from "@volguard/core"
import type { DeleteOptions } from "@volguard/runtime"
import { applyMergePatch } from "./api/json.js"
import { refOf, type ApiServer } from "./api/server.js"
import type { ObjectChange } from "./api/tables.js"
import type { SimulatedClaim, SimulatedPod, SimulatedSet, SimulatedPersistentVolume } from "./shapes.js"

/**
 * The simulated cluster from the inside, for set-up, rivals, actors and invariants. It is synchronous, meets no
 * faults, and gives frozen objects. Where one object is named, the namespace is `default` unless given.
 */
export interface ClusterAdmin {
  /** Epoch milliseconds. */
  now(): number
  /** Every change so far, oldest first. */
  readonly history: readonly ObjectChange[]
  get(kind: Kind, name: string, namespace?: string): KubeObject | undefined
  /** With no namespace, it spans them all. */
  list(kind: Kind, namespace?: string): readonly KubeObject[]
  pod(name: string, namespace?: string): SimulatedPod | undefined
  claim(name: string, namespace?: string): SimulatedClaim | undefined
  volume(name: string | undefined): SimulatedPersistentVolume | undefined
  statefulSet(name: string, namespace?: string): SimulatedSet | undefined
  pods(namespace?: string): readonly SimulatedPod[]
  claims(namespace?: string): readonly SimulatedClaim[]
  volumes(): readonly SimulatedPersistentVolume[]
  /** Takes the kind from the manifest, keeps its status, and makes its namespace if need be. */
  create(manifest: Manifest): KubeObject
  /** Applies a JSON merge patch, status included, with no check of immutable fields. Throws if there is no target. */
  patch(target: KubeObject | ObjectRef | undefined, mergePatch: object): KubeObject
  /** Asks for deletion, which finalizers and grace periods may put off. Throws if there is no target. */
  delete(target: KubeObject | ObjectRef | undefined, options?: DeleteOptions): void
  /** Removes an object at once, whatever holds it. Throws if there is no target. */
  erase(target: KubeObject | ObjectRef | undefined): void
}

const TRUSTED = { trusted: true }

export function adminOf(server: ApiServer, author: string): ClusterAdmin {
  const { tables } = server
  const get = (kind: Kind, name: string, namespace = "default"): KubeObject | undefined =>
    tables.get(server.resolve(kind).kind, name, kind.namespaced ? namespace : undefined)

  function located(target: KubeObject | ObjectRef | undefined): ObjectRef {
    if (!target) throw new Error("The object to change does not exist in the simulated cluster.")
    if ("metadata" in target) return refOf(server.resolve(target).kind, target)
    return target.kind.namespaced ? { ...target, namespace: target.namespace ?? "default" } : target
  }

  function signed<A>(write: () => A): A {
    const outer = tables.author
    tables.author = author
    try {
      return write()
    } finally {
      tables.author = outer
    }
  }

  function create(manifest: Manifest): KubeObject {
    const kind = server.find(manifest.apiVersion, manifest.kind)?.kind
    if (!kind) {
      throw new Error(
        `The simulated cluster does not serve ${manifest.kind} in ${manifest.apiVersion}: name it in \`kinds\`.`
      )
    }
    if (!kind.namespaced) return server.create(kind, manifest, TRUSTED)
    const { namespace = "default" } = manifest.metadata
    if (!get(kinds.Namespace, namespace)) server.create(kinds.Namespace, { metadata: { name: namespace } }, TRUSTED)
    return server.create(kind, { ...manifest, metadata: { ...manifest.metadata, namespace } }, TRUSTED)
  }

  return {
    now: server.now,
    history: tables.history,
    get,
    list: (kind, namespace) => tables.list(server.resolve(kind).kind, namespace),
    pod: (name, namespace = "default") => tables.get(kinds.Pod, name, namespace) as SimulatedPod | undefined,
    claim: (name, namespace = "default") =>
      tables.get(kinds.PersistentVolumeClaim, name, namespace) as SimulatedClaim | undefined,
    volume: (name = "") => tables.get(kinds.PersistentVolume, name, undefined) as SimulatedPersistentVolume | undefined,
    statefulSet: (name, namespace) => get(kinds.StatefulSet, name, namespace) as SimulatedSet | undefined,
    pods: (namespace) => tables.list(kinds.Pod, namespace) as readonly SimulatedPod[],
    claims: (namespace) => tables.list(kinds.PersistentVolumeClaim, namespace) as readonly SimulatedClaim[],
    volumes: () => tables.list(kinds.PersistentVolume) as readonly SimulatedPersistentVolume[],
    create: (manifest) => signed(() => create(manifest)),
    patch: (target, mergePatch) =>
      signed(() => server.patch(located(target), (object) => applyMergePatch(object, mergePatch), TRUSTED)),
    delete: (target, options) => void signed(() => server.delete(located(target), {}, options)),
    erase: (target) => void signed(() => server.erase(server.existing(located(target))))
  }
}
