export { decideMirror, type MirrorObservation } from "./decide.js"
export type { ClassDraft, ClassTransform } from "./draft.js"
export { vclusterPreset, type MirrorPolicy } from "./policy.js"
