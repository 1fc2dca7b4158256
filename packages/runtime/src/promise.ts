/**
 * The loop for callers that use Promises. The operations themselves come from the runtime's main entry.
 *
 * @module volguard/runtime/promise
 */
export { fromPromises, promised, type Promised } from "./promises/bridge.js"
export { call, type Cancellable, type Ports, type PortsFor } from "./promises/call.js"
export { defineOperation, type AsyncOperationDefinition } from "./promises/define.js"
export { plan, run, step } from "./promises/drive.js"
export { startMirrorController, type RunningMirror } from "./mirror/promise.js"
