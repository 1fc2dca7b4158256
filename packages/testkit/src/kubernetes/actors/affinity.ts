import { matchesSelector, parseSelector, type KubeObject } from "@volguard/core"
import type { SimulatedNodeSelector, SimulatedPersistentVolume } from "../shapes.js"

export const selects = (selector: SimulatedNodeSelector | undefined, node: KubeObject): boolean =>
  selector?.nodeSelectorTerms.some((term) => matchesSelector(parseSelector(term), node.metadata.labels)) ?? true

export const reaches = (volume: SimulatedPersistentVolume | undefined, node: KubeObject): boolean =>
  volume !== undefined && selects(volume.spec.nodeAffinity?.required, node)
