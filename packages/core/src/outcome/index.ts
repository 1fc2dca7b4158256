export { toCondition, type Condition, type ConditionOptions } from "./condition.js"
export * from "./decision.js"
export { InvalidInputError } from "./invalid-input.js"
export type { Leftover } from "./leftover.js"
export type {
  DoneOutcome,
  FailedOutcome,
  Outcome,
  OutcomeBase,
  PlannedOutcome,
  RefusedOutcome,
  StepReport,
  WaitingOutcome
} from "./outcome.js"
