/**
 * Pools, layers and filesystems that never format over data.
 *
 * @module volguard/block
 */
export { blockDevicesLayer, openBlockDevices, type LocalBlockDevices } from "./devices/open.js"
export { blockOptionsFromEnvironment, type BlockDevicesOptions } from "./devices/options.js"
export type { CommandOptions, CommandResult, RunCommand } from "./host/tools.js"
export type { DrbdOptions } from "./layers/drbd.js"
export type { BlockExtent, BlockLayer, BlockTools, LayerDemand, LayerSighting, LayerSite } from "./layers/layer.js"
export type { LuksOptions } from "./layers/luks.js"
