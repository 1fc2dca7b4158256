import { sameName } from "../names/name.js"
import { refuse, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Definition, SnapshotName } from "../store/model.js"
import { quotedSnapshot } from "../store/status.js"
import type { StoreNode } from "./model.js"

export const noSuchGroup = (name: string): Refuse =>
  refuse("GroupNotFound", `There is no group ${quoted(name)}.`, "Create it first, or name another.")

export const noSuchSnapshot = (snapshot: SnapshotName): Refuse =>
  refuse("SnapshotNotFound", `There is no snapshot ${quotedSnapshot(snapshot)}.`, "Check the name.")

export const noSuchVolumeNumber = ({ name }: Definition, number: number): Refuse =>
  refuse("VolumeNumberNotFound", `${quoted(name)} has no volume ${number}.`, "List its volume definitions.")

export const noSuchReplica = (name: string, node: string): Refuse =>
  refuse("ReplicaNotFound", `${quoted(name)} has no replica on ${quoted(node)}.`, "Place one, or let its copy finish.")

export const snapshotTakenEarlier = (snapshot: SnapshotName): Refuse =>
  refuse("SnapshotExists", `Snapshot ${quotedSnapshot(snapshot)} already exists.`, "Use it, or choose another name.")

export function judgeNodeNames(node: StoreNode, names: readonly string[]): Refuse | undefined {
  const unknown = names.find((name) => !sameName(name, node.name))
  if (unknown === undefined) return undefined
  return refuse("NodeNotFound", `There is no node ${quoted(unknown)}.`, `This store is one node, ${quoted(node.name)}.`)
}
