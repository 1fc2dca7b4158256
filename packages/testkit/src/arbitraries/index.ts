/** Functions that give fast-check 4 arbitraries: for values, for requests, and for reachable states of the simulators. */
export * as arbitraries from "./all.js"
export type { ReachableState } from "./states.js"
