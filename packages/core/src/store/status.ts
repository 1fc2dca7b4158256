import { hasUnreadableMarker, readMarker } from "../copy/marker.js"
import { describeMarker } from "../copy/request.js"
import { refuse, wait, type Refuse, type Wait } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Definition, Replica, SnapshotName } from "./model.js"

/**
 * Whether a volume can be used:
 *
 * - `ready`: it holds all its data.
 * - `unfinished`: its creation, clone or restore has begun and has not been seen through.
 * - `empty`: it was never placed.
 * - `failed`: the backend gave up on filling it.
 * - `deleting`: its removal has begun.
 * - `unknown`: its marker is damaged, or of a newer format.
 */
export type VolumeStatus = "ready" | "unfinished" | "empty" | "failed" | "deleting" | "unknown"

/** Judges a definition by its marker and its data. Only a `ready` one is safe to use. */
export function volumeStatus(definition: Definition): VolumeStatus {
  if (hasUnreadableMarker(definition)) return "unknown"
  const stage = readMarker(definition)?.stage ?? "finished"
  if (definition.deleting || stage === "removing") return "deleting"
  if (definition.data === "failed") return "failed"
  if (stage !== "finished" || definition.data === "filling") return "unfinished"
  return definition.data === "present" ? "ready" : "empty"
}

/** How soon to look again at a backend, or another process, that is at work. */
export const AT_WORK = { retryAfterMs: 250 }

export const diskfulReplicas = (definition: Definition): Replica[] =>
  definition.replicas.filter(({ diskless }) => !diskless)

export const quotedSnapshot = ({ source, name }: SnapshotName): string => quoted(`${source}@${name}`)

export const volumeNotFound = (name: string): Refuse =>
  refuse("VolumeNotFound", `There is no volume ${quoted(name)}.`, "Check the name with `volguard volume list`.")

export const unreadableMarker = (subject: string): Refuse =>
  refuse(
    "UnreadableMarker",
    `The marker on ${subject} is damaged, or of a newer format.`,
    "If a newer volguard wrote it, upgrade. If it was edited, put back what it held."
  )

export const volumeDeleting = (name: string): Refuse =>
  refuse(
    "VolumeDeleting",
    `The removal of volume ${quoted(name)} is under way.`,
    `Let it end, or finish it with \`volguard volume delete ${name}\`, and then repeat the request.`,
    { canClear: true }
  )

export const fillFailed = (name: string): Refuse =>
  refuse(
    "FillFailed",
    `The backend gave up on filling volume ${quoted(name)}.`,
    `Look for the cause in the backend's log, run \`volguard volume delete ${name}\`, and then repeat the request.`
  )

/** Refuses to resize, place, snapshot, clone or export a definition whose making or removal is under way. */
export function judgeUnfinished(definition: Definition): Refuse | undefined {
  const { name } = definition
  const status = volumeStatus(definition)
  if (status === "unknown") return unreadableMarker(`volume ${quoted(name)}`)
  if (status === "deleting") return volumeDeleting(name)
  if (status === "failed") return fillFailed(name)
  if (status !== "unfinished") return undefined
  const marker = readMarker(definition)
  return refuse(
    "VolumeUnfinished",
    `Volume ${quoted(name)} is not whole yet: its ${marker ? describeMarker(marker) : "fill"} has not finished.`,
    "Let that finish, or repeat it if it was interrupted.",
    { canClear: true }
  )
}

export const awaitGrowth = (name: string): Wait =>
  wait("GrowthRunning", `Volume ${quoted(name)} is being grown.`, AT_WORK)

/** Whether the bytes of a definition can be read as a whole right now. One that has none passes. */
export function judgeReadable(definition: Definition): Refuse | Wait | undefined {
  const { name, volumes } = definition
  const unfinished = judgeUnfinished(definition)
  if (unfinished) return unfinished
  if (volumes.some(({ pendingGrowth }) => pendingGrowth === "running")) return awaitGrowth(name)
  if (volumes.some(({ pendingGrowth }) => pendingGrowth === "interrupted")) {
    const message = `The growth of volume ${quoted(name)} was interrupted.`
    return refuse("GrowthInterrupted", message, "Repeat its `volguard expand` first.")
  }
  if (definition.data === "none" || diskfulReplicas(definition).some(({ usable }) => usable)) return undefined
  return wait("NoUsableReplica", `No replica of volume ${quoted(name)} is usable.`)
}

export const noData = (name: string): Refuse =>
  refuse(
    "NoData",
    `Volume ${quoted(name)} holds no data: it was never placed.`,
    "Give it a volume and a replica first."
  )
