// The real control plane with stand-ins for kubelet, a provisioner and the InstanceSet controller.
import { setTimeout as sleep } from "node:timers/promises"
import { isPodReady, kinds, type Kind, type KubeObject, type Manifest } from "@volguard/core"
import type { PersistentVolume, PersistentVolumeClaim, Pod } from "@volguard/core"
import { claimNamesOf, isClaimBound } from "@volguard/core/internal"
import type { Cluster } from "@volguard/runtime"
import { promised, type Promised } from "@volguard/runtime/promise"
import { manifests } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { startControlPlane, type ControlPlane } from "../support/control-plane.js"
import { startInstanceSetController } from "../support/instance-set.js"
import { addNode, CONTENT, follow, PROVISIONER, startStandIns, together } from "../support/stand-ins.js"
import type { KubeletOptions } from "../support/stand-ins.js"

export const BACKUP = "the backup"
/** Each is also the name of its class, in lower case. */
export const BINDING_MODES = ["Immediate", "WaitForFirstConsumer"] as const
export const DEAD_NODE = "node-dead"

/** One namespace, for one test. */
export interface Space {
  readonly namespace: string
  create(manifest: Manifest): Promise<KubeObject>
  pod(name: string): Promise<Pod | undefined>
  claim(name: string): Promise<PersistentVolumeClaim | undefined>
  volumeOf(claim: string): Promise<PersistentVolume | undefined>
  /** Names what carries a label of ours, and the locks. */
  remains(): Promise<string[]>
  awaitBound(claim: string): Promise<void>
  awaitReady(...pods: string[]): Promise<void>
}

export interface Stage {
  readonly plane: ControlPlane
  readonly admin: Promised<Cluster>
  space(): Promise<Space>
  stop(): Promise<void>
}

export async function eventually(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + 240_000; Date.now() < deadline; await sleep(100)) if (await holds()) return
  throw new Error(`Gave up waiting until ${what}.`)
}

const definitions: Kind = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false
}

async function serveKind(admin: Promised<Cluster>, served: Kind): Promise<void> {
  const { apiVersion, kind, plural } = served
  const [group, name] = apiVersion.split("/")
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } }
  await admin.create(definitions, {
    metadata: { name: `${plural}.${group}`, annotations: { "api-approved.kubernetes.io": "unapproved, for tests" } },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, schema }]
    }
  })
  await eventually(`${kind} is served`, () => admin.list({ kind: served }).then(Boolean, () => false))
}

export async function startStage(kubelet: KubeletOptions = {}): Promise<Stage> {
  // The binder looks at a waiting claim again only this often, which by default is every 15 seconds.
  const plane = await startControlPlane({ controllerArgs: ["--pvclaimbinder-sync-period=3s"] })
  const admin = promised<Cluster>(plane.admin)
  await Promise.all([serveKind(admin, kinds.VolumeSnapshot), serveKind(admin, kinds.InstanceSet)])
  for (const node of ["node-a", "node-b", "node-c"]) await addNode(plane.admin, node)
  for (const volumeBindingMode of BINDING_MODES) {
    const changes = { provisioner: PROVISIONER, volumeBindingMode }
    await admin.create(kinds.StorageClass, manifests.storageClass(volumeBindingMode.toLowerCase(), changes))
  }
  const ready = new Set<string>()
  const standIns = together(
    startStandIns(plane.admin, { ...kubelet, deadNodes: [DEAD_NODE] }),
    startInstanceSetController(plane.admin),
    follow<Pod>(plane.admin, { kind: kinds.Pod }, (pod, gone) => {
      ready[!gone && isPodReady(pod) ? "add" : "delete"](`${pod.metadata.namespace}/${pod.metadata.name}`)
      return Effect.void
    })
  )

  async function space(): Promise<Space> {
    const namespace = await plane.createNamespace("rebuild")
    const get = async <T>(kind: Kind, name: string | undefined): Promise<T | undefined> =>
      name ? ((await admin.get(kind.namespaced ? { kind, namespace, name } : { kind, name })) as T) : undefined
    const claim = (name: string) => get<PersistentVolumeClaim>(kinds.PersistentVolumeClaim, name)
    const awaitBound = (name: string) =>
      eventually(`${name} is Bound`, async () => {
        const found = await claim(name)
        return found !== undefined && isClaimBound(found)
      })
    return {
      namespace,
      create(manifest) {
        const kind = kinds[manifest.kind as keyof typeof kinds]
        return admin.create(
          kind,
          kind.namespaced ? { ...manifest, metadata: { ...manifest.metadata, namespace } } : manifest
        )
      },
      pod: (name) => get<Pod>(kinds.Pod, name),
      claim,
      volumeOf: async (name) => get<PersistentVolume>(kinds.PersistentVolume, (await claim(name))?.spec.volumeName),
      async remains() {
        const labelSelector = "volguard/rebuild"
        const [pods, claims, volumes, records] = await Promise.all([
          admin.list({ kind: kinds.Pod, namespace, labelSelector }),
          admin.list({ kind: kinds.PersistentVolumeClaim, namespace, labelSelector }),
          admin.list({ kind: kinds.PersistentVolume, labelSelector }),
          admin.list({ kind: kinds.ConfigMap, namespace })
        ])
        return [
          ...pods.items,
          ...claims.items,
          ...volumes.items.filter(
            (volume) => (volume as KubeObject as PersistentVolume).spec.claimRef?.namespace === namespace
          ),
          ...records.items.filter(({ metadata }) => metadata.name.startsWith("volguard-lock"))
        ].map(({ metadata }) => metadata.name)
      },
      awaitBound,
      async awaitReady(...pods) {
        await eventually(`${pods.join(", ")} are Ready in ${namespace}`, () =>
          pods.every((pod) => ready.has(`${namespace}/${pod}`))
        )
        // The scheduler does not wait for a claim's phase, which the binder writes last.
        for (const pod of pods) {
          for (const name of claimNamesOf((await get<Pod>(kinds.Pod, pod)) ?? { spec: {} })) await awaitBound(name)
        }
      }
    }
  }

  return { plane, admin, space, stop: () => standIns.stop().finally(() => plane.stop()) }
}

export const nightly = (): Manifest =>
  manifests.snapshot("nightly", { metadata: { annotations: { [CONTENT]: BACKUP } } })

/** A namespace with a snapshot and a Ready set `db` of two replicas. */
export async function spaceWithSet(stage: Stage, binding: string = "Immediate", spec: object = {}): Promise<Space> {
  const space = await stage.space()
  const shape = { replicas: 2, storageClass: binding.toLowerCase() }
  await space.create(manifests.statefulSet("db", shape, { spec: { podManagementPolicy: "Parallel", ...spec } }))
  await space.create(nightly())
  await space.awaitReady("db-0", "db-1")
  return space
}
