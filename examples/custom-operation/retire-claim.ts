// An operation of your own on volguard's loop: delete a claim, and keep its volume.
import {
  act,
  defineOperation,
  done,
  refuse,
  wait,
  type Cluster,
  type Decision,
  type Operation,
  type Promised
} from "volguard"
import { kinds, type PersistentVolume } from "volguard/core"

export interface RetireRequest {
  readonly namespace: string
  readonly name: string
  /** The claim that is meant. A later one of the same name is left alone. */
  readonly uid: string
}

type Step = { readonly _tag: "Retain"; readonly volume: PersistentVolume } | { readonly _tag: "Delete" }

export function retireClaim(cluster: Promised<Cluster>, { namespace, name, uid }: RetireRequest): Operation {
  const claimRef = { kind: kinds.PersistentVolumeClaim, namespace, name }
  const volumeRef = (volumeName: string) => ({ kind: kinds.PersistentVolume, name: volumeName })

  return defineOperation({
    name: "retirement",
    async observe() {
      const claim = await cluster.get(claimRef)
      const volumeName = (claim?.spec as { volumeName?: string } | undefined)?.volumeName
      const volume = volumeName ? await cluster.get(volumeRef(volumeName)) : undefined
      return { claim, volume: volume as PersistentVolume | undefined }
    },
    decide({ claim, volume }): Decision<Step> {
      if (claim?.metadata.uid !== uid) return done("Retired", `Claim ${name} has gone.`)
      if (!volume) return refuse("NoVolume", `Claim ${name} has no volume to keep.`, "Delete it yourself.")
      if (volume.spec.persistentVolumeReclaimPolicy !== "Retain") {
        return act({ _tag: "Retain", volume }, `Set volume ${volume.metadata.name} to Retain`)
      }
      if (claim.metadata.deletionTimestamp) return wait("InUse", `Claim ${name} goes once no pod uses it.`)
      return act({ _tag: "Delete" }, `Delete claim ${name}`)
    },
    perform: (step) =>
      step._tag === "Retain"
        ? cluster.patch(
            volumeRef(step.volume.metadata.name),
            { spec: { persistentVolumeReclaimPolicy: "Retain" } },
            { uid: step.volume.metadata.uid }
          )
        : cluster.delete(claimRef, { uid })
  })
}
