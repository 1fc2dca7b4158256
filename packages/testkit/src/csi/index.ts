export { resizerActor, type ResizerOptions } from "./resizer.js"
export {
  csiPort,
  simulateCsiDriver,
  type CsiDriverOptions,
  type SimulatedCsiDriver,
  type SimulatedCsiVolume
} from "./simulate.js"
