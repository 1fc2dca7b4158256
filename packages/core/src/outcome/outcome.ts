import type { Explanation, Verdict } from "./decision.js"

/** A write that was made, or that a plan would make. */
export interface StepReport {
  /** The step's CamelCase tag. */
  readonly action: string
  readonly description: string
}

/** What all outcomes share. */
export interface OutcomeBase extends Explanation {
  /** The writes that this call made, in order; for a plan, the writes that it would make. */
  readonly steps: readonly StepReport[]
}

/** The operation is complete. */
export interface DoneOutcome extends OutcomeBase {
  readonly outcome: "done"
}

/** A plan with steps left to take. Nothing was written. */
export interface PlannedOutcome extends OutcomeBase {
  readonly outcome: "planned"
}

/** The operation will not go on. */
export interface RefusedOutcome extends OutcomeBase {
  readonly outcome: "refused"
  readonly remedy: string
  /** Whether the same request may succeed later with nobody's help. */
  readonly canClear: boolean
  /** Set when the request itself could not be understood. */
  readonly malformed?: true
}

/** The operation awaits something. Repeat the call to carry on. */
export interface WaitingOutcome extends OutcomeBase {
  readonly outcome: "waiting"
  /** When the wait began (RFC 3339): by the backend's account if it has one, else when this call met it. */
  readonly since: string
  readonly retryAfterMs: number
}

/** A backend failed. A write may or may not have landed; repeating the call is safe. */
export interface FailedOutcome extends OutcomeBase {
  readonly outcome: "failed"
  readonly remedy?: string
  readonly retryAfterMs: number
}

/** How a call to `run`, `step` or `plan` ended, as plain JSON data. */
export type Outcome = DoneOutcome | PlannedOutcome | RefusedOutcome | WaitingOutcome | FailedOutcome

/** Turns a decision's last word into an outcome. `waitingSince` dates a wait that has no date of its own. */
export function toOutcome(verdict: Verdict, steps: readonly StepReport[], waitingSince: number): Outcome {
  const { code, message, details } = verdict
  const base = { code, message, steps, ...(details && { details }) }
  switch (verdict._tag) {
    case "Done":
      return { outcome: "done", ...base }
    case "Refuse": {
      const { remedy, canClear, malformed } = verdict
      return { outcome: "refused", ...base, remedy, canClear, ...(malformed && { malformed }) }
    }
    case "Wait": {
      const since = new Date(Number.isFinite(verdict.since) ? Number(verdict.since) : waitingSince).toISOString()
      return { outcome: "waiting", ...base, since, retryAfterMs: verdict.retryAfterMs }
    }
  }
}
