/** Data that survives `JSON.stringify` unchanged. Sizes appear in it as decimal strings. */
export type Json = string | number | boolean | null | readonly Json[] | { readonly [key: string]: Json | undefined }

/** Facts that an operation adds to its answer. Each operation's page lists its own. */
export type Details = { readonly [key: string]: Json | undefined }

/** What every answer says. It stays the same for as long as nothing changes. */
export interface Explanation {
  /** Stable and CamelCase: safe to branch on, and valid as a condition's `reason`. */
  readonly code: string
  /** Names the object and the cause. */
  readonly message: string
  readonly details?: Details
}

/** Nothing is left to do. */
export interface Done extends Explanation {
  readonly _tag: "Done"
}

/** Going on would be unsafe or impossible. */
export interface Refuse extends Explanation {
  readonly _tag: "Refuse"
  /** What the caller can do about it. */
  readonly remedy: string
  /** Whether the refusal can clear with no change to the request, as when a peer turns healthy. */
  readonly canClear: boolean
  /** Set when the request itself could not be understood. */
  readonly malformed?: true
}

/** Something else has to happen first. */
export interface Wait extends Explanation {
  readonly _tag: "Wait"
  /** When the wait began, in epoch milliseconds, if the backend shows it. */
  readonly since?: number
  /** When to look again at the latest. */
  readonly retryAfterMs: number
}

/** One mutation, carrying its own preconditions. */
export interface Step {
  readonly _tag: string
}

/** Perform `step`, then observe and decide again. */
export interface Act<S extends Step> {
  readonly _tag: "Act"
  readonly step: S
  /** The step as one imperative line. Plans and logs show this and never the step's own fields. */
  readonly description: string
}

/** A decision that asks for no write. */
export type Verdict = Done | Refuse | Wait

/** What every pure decision returns. */
export type Decision<S extends Step> = Verdict | Act<S>

/** What a pure decision cannot find out for itself. */
export interface Moment {
  /** Epoch milliseconds. */
  readonly now: number
  /** A UUID that nothing has used yet. */
  readonly freshId: string
}

/** Builds a {@link Done}. */
export const done = (code: string, message: string, details?: Details): Done => ({
  _tag: "Done",
  code,
  message,
  ...(details && { details })
})

/** Builds a {@link Refuse}, which by default cannot clear by itself. */
export const refuse = (
  code: string,
  message: string,
  remedy: string,
  options: { readonly canClear?: boolean; readonly details?: Details } = {}
): Refuse => ({
  _tag: "Refuse",
  code,
  message,
  remedy,
  canClear: options.canClear ?? false,
  ...(options.details && { details: options.details })
})

/** Builds a {@link Wait}, which by default looks again after two seconds. */
export const wait = (
  code: string,
  message: string,
  options: { readonly since?: number; readonly retryAfterMs?: number; readonly details?: Details } = {}
): Wait => ({
  _tag: "Wait",
  code,
  message,
  retryAfterMs: options.retryAfterMs ?? 2000,
  ...(options.since !== undefined && { since: options.since }),
  ...(options.details && { details: options.details })
})

/** Builds an {@link Act}. */
export const act = <const S extends Step>(step: S, description: string): Act<S> => ({ _tag: "Act", step, description })
