export { loweringRefused } from "./claim/checks.js"
export { checkClaimExpansion } from "./claim/model.js"
export { neededAround } from "./claim/needs.js"
export {
  afterCsiFailure,
  afterCsiReply,
  afterJournalWrite,
  CSI_DEBT_PREFIX,
  csiDebtKey,
  csiDebtLeftover,
  decideJournaledCsiExpansion,
  type CsiAnswers,
  type CsiCallStep,
  type CsiDebt,
  type JournaledCsiObserved,
  type JournaledCsiStep
} from "./csi/journaled.js"
export { checkCsiVolume, csiCallOf } from "./csi/request.js"
export { decideSetExpansion, needsNoSurvey } from "./stateful-set/decide.js"
export { RECREATING_MANAGER } from "./stateful-set/manifest.js"
export { claimsToGrow } from "./stateful-set/members.js"
export {
  parseSetGoal,
  SET_RECORD_PREFIX,
  setRecordKey,
  setWorkload,
  type Rehearsal,
  type SetAndRecord,
  type SetGoal,
  type SetObserved,
  type SetRecord,
  type SetStep,
  type StoredSetRecord
} from "./stateful-set/model.js"
export { predictSetStep } from "./stateful-set/predict.js"
export { awayWarning, decideWindDown, isAway, setExpansionLeftover } from "./stateful-set/recover.js"
export { checkVolumeExpansion } from "./volume.js"
