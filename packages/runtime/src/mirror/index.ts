export { makeMirrorController, type MirrorController } from "./controller.js"
export type { GuestOptions, GuestStatus, MirrorControllerOptions, MirrorEvent, MirrorStatus } from "./contract.js"
export { mirrorStorageClasses, type MirrorRequest } from "./single-pass.js"
