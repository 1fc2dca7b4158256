import type { Outcome } from "./outcome.js"

/** A Kubernetes status condition (`metav1.Condition`). */
export interface Condition {
  readonly type: string
  readonly status: "True" | "False" | "Unknown"
  readonly reason: string
  readonly message: string
  readonly lastTransitionTime: string
  readonly observedGeneration?: number
}

/** What {@link toCondition} needs besides the outcome. */
export interface ConditionOptions {
  /** The condition's type, such as `Expanded`. */
  readonly type: string
  /** Epoch milliseconds. */
  readonly now: number
  /** The condition now in the status. Its transition time is kept unless the status changes. */
  readonly previous?: { readonly status: string; readonly lastTransitionTime: string }
  readonly observedGeneration?: number
}

const STATUS = { done: "True", planned: "False", refused: "False", waiting: "False", failed: "Unknown" } as const
const MAX_MESSAGE_LENGTH = 32_768

/** Turns an outcome into a status condition. Given `previous`, an unchanged outcome gives an equal condition. */
export function toCondition(outcome: Outcome, options: ConditionOptions): Condition {
  const { type, now, previous, observedGeneration } = options
  const status = STATUS[outcome.outcome]
  const remedy = "remedy" in outcome && outcome.remedy ? ` ${outcome.remedy}` : ""
  return {
    type,
    status,
    reason: outcome.code,
    message: `${outcome.message}${remedy}`.slice(0, MAX_MESSAGE_LENGTH),
    lastTransitionTime:
      previous?.status === status ? previous.lastTransitionTime : new Date(now).toISOString().replace(/\.\d+Z$/, "Z"),
    ...(observedGeneration !== undefined && { observedGeneration })
  }
}
