export type { SimulatedDisk, SimulatedLayer } from "./disk.js"
export {
  blockDevicesPort,
  simulateBlockDevices,
  type SimulatedBlockDevicesOptions,
  type SimulatedBlockDevices,
  type SimulatedImage
} from "./simulate.js"
