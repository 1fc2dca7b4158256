export {
  isOrphanedCopy,
  judgeIdentities,
  judgeMirror,
  otherDefaultsOf,
  type CachedMirrorObservation
} from "./decide.js"
export { carriedOver, checkedDraft, draftOf, isSelected, transformFailed } from "./draft.js"
export { fieldContested, judgeDeletes, judgeRepairs, REPAIR_WINDOW_MS, withinWindow } from "./limits.js"
export { checkedNumber, checkMirrorFields, parseMirrorPolicy, type MirrorRules } from "./policy.js"
export { summarizeMirror, type ClassVerdict } from "./summary.js"
export { judgeCreated, withAdditions } from "../ownership/decide.js"
