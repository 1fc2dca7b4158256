export { BlockDevices, type DeviceCopyMode, type DeviceKey, type DevicePurpose } from "./port.js"
