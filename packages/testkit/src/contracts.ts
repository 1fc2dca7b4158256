/**
 * A contract suite for each port, to run under vitest.
 *
 * @module volguard/testkit/contracts
 */
export { blockDevicesContract, type BlockDevicesContractOptions, type BlockDevicesFixture } from "./devices/contract.js"
export { storeContract, type StoreUnderTest, type VolumeBytes } from "./contracts/store.js"
export { csiDriverContract, type CsiDriverContractOptions, type CsiDriverFixture } from "./csi/contract.js"
export { storeAdminContract, type StoreAdminUnderTest } from "./contracts/store-admin.js"
export { clusterContract, type ClusterUnderTest } from "./contracts/cluster.js"
export { journalContract, type JournalUnderTest } from "./contracts/journal.js"
