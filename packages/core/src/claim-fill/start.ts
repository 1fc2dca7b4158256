import { kinds } from "../cluster/kinds.js"
import type { KubeObject } from "../cluster/object.js"
import { act, refuse, wait, type Decision, type Refuse, type Verdict, type Wait } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { formatSize } from "../quantity/quantity.js"
import {
  capacityBytes,
  classFor,
  classNameOf,
  isClaimBound,
  requestedBytes,
  restoreBytes,
  snapshotDataSource
} from "../workloads/claims.js"
import { isTerminating } from "../workloads/objects.js"
import type { StorageClass } from "../workloads/views.js"
import { creation } from "../workloads/writes.js"
import { FILL_KEY, type ClaimFillStep, type FillMarker } from "./marker.js"
import { describeSource, fillClassName, sourceOf, type ClaimFillObservation } from "./observation.js"
import type { ClaimFill } from "./request.js"

function awaitSource(fill: ClaimFill, { snapshot, sourceClaim }: ClaimFillObservation): Wait | undefined {
  const ready =
    fill.operation === "clone"
      ? sourceClaim && isClaimBound(sourceClaim) && capacityBytes(sourceClaim) !== undefined
      : snapshot?.status?.readyToUse
  if (ready) return undefined
  const error = snapshot?.status?.error?.message
  const source = describeSource(fill.operation, fill.source)
  return wait("SourceNotReady", `Waiting for ${source} to be ready${error ? `; it reports ${quoted(error)}` : ""}.`)
}

/** A claim that is being expanded counts at the larger of its two sizes, as it does for its provisioner. */
function sourceBytes({ operation }: ClaimFill, { snapshot, sourceClaim }: ClaimFillObservation): bigint | undefined {
  if (operation === "restore") return snapshot && restoreBytes(snapshot)
  if (!sourceClaim) return undefined
  const capacity = capacityBytes(sourceClaim) ?? 0n
  return capacity > requestedBytes(sourceClaim) ? capacity : requestedBytes(sourceClaim)
}

function sizeFor(fill: ClaimFill, observed: ClaimFillObservation): bigint | Refuse {
  const least = sourceBytes(fill, observed)
  const bytes = fill.shape.sizeBytes === undefined ? least : BigInt(fill.shape.sizeBytes)
  const source = describeSource(fill.operation, fill.source)
  if (bytes === undefined) {
    return refuse(
      "SourceSizeUnknown",
      `The driver reports no size for ${source}.`,
      "Give the size of the volume that it was taken of."
    )
  }
  if (least === undefined || bytes >= least) return bytes
  const message = `${formatSize(bytes)} is less than the ${formatSize(least)} of ${source}.`
  return refuse("SmallerThanSource", message, `Ask for ${formatSize(least)} or more, or give no size.`)
}

function judgeKinship(
  fill: ClaimFill,
  storageClass: StorageClass,
  observed: ClaimFillObservation
): Verdict | undefined {
  const { sourceClaim, classes } = observed
  if (!sourceClaim) return undefined
  const source = describeSource(fill.operation, fill.source)
  const driver = classFor(classNameOf(sourceClaim) ?? "", classes)?.provisioner ?? storageClass.provisioner
  if (driver !== storageClass.provisioner) {
    const message = `StorageClass ${quoted(storageClass.metadata.name)} has another driver than ${source}, so it cannot read it.`
    return refuse("OtherDriver", message, `Choose a class of ${quoted(driver)}.`)
  }
  const mode = sourceClaim.spec.volumeMode ?? "Filesystem"
  if ((fill.shape.volumeMode ?? mode) === mode) return undefined
  return refuse("OtherVolumeMode", `The data of ${source} is that of a ${mode} volume.`, "Give no volume mode.")
}

function createClaim(fill: ClaimFill, source: KubeObject, spec: object): Decision<ClaimFillStep> {
  const { operation, namespace, target, shape } = fill
  const { name, uid } = source.metadata
  const marker: FillMarker = { format: 1, operation, source: { name, uid }, target, shape }
  const write = creation(kinds.PersistentVolumeClaim, {
    metadata: {
      name: target,
      namespace,
      labels: { [FILL_KEY]: "unfinished" },
      annotations: { [FILL_KEY]: JSON.stringify(marker) }
    },
    spec: {
      ...spec,
      dataSource: operation === "clone" ? { kind: "PersistentVolumeClaim", name } : snapshotDataSource(name)
    }
  })
  return act({ _tag: "CreateClaim", write }, `Create claim ${quoted(target)} from ${describeSource(operation, name)}`)
}

/** Nothing has the target's name. */
export function decideFillStart(fill: ClaimFill, observed: ClaimFillObservation): Decision<ClaimFillStep> {
  const source = sourceOf(fill, observed)
  if (!source || isTerminating(source)) {
    const state = source ? "is being deleted" : `does not exist in namespace ${quoted(fill.namespace)}`
    return refuse(
      "SourceMissing",
      `The ${describeSource(fill.operation, fill.source)} ${state}.`,
      "Name another source."
    )
  }
  const notReady = awaitSource(fill, observed)
  if (notReady) return notReady
  const bytes = sizeFor(fill, observed)
  if (typeof bytes !== "bigint") return bytes
  const className = fillClassName(fill, observed)
  const storageClass = classFor(className, observed.classes)
  if (!storageClass) {
    const message = className ? `StorageClass ${quoted(className)} does not exist.` : "There is no StorageClass to use."
    return refuse("StorageClassMissing", message, "Name a class (--class) of the source's driver.", { canClear: true })
  }
  const like = observed.sourceClaim?.spec
  return (
    judgeKinship(fill, storageClass, observed) ??
    createClaim(fill, source, {
      storageClassName: storageClass.metadata.name,
      accessModes: fill.shape.accessModes?.split(",") ?? like?.accessModes ?? ["ReadWriteOnce"],
      volumeMode: fill.shape.volumeMode ?? like?.volumeMode ?? "Filesystem",
      resources: { requests: { storage: formatSize(bytes) } }
    })
  )
}
