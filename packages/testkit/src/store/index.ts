export type { SimulatedStoreAdmin, SimulatedVolume } from "./admin.js"
export { simulateStore, type SimulatedStore, type SimulatedStoreOptions, type StoreFlavour } from "./simulate.js"
export { storePort } from "./port-plan.js"
