import { csiKnownBad, csiScenarios } from "./expansion/csi.js"
import { kubernetesScenarios } from "./expansion/kubernetes.js"
import { storeScenario } from "./expansion/store.js"

export const scenarios = [...csiScenarios, storeScenario, ...kubernetesScenarios]
export const knownBad = csiKnownBad
export const allPairs = [...csiScenarios, storeScenario, ...kubernetesScenarios.slice(0, 1)]
export const budget = 200
