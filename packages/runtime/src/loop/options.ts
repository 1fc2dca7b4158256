import { InvalidInputError } from "@volguard/core"
import type { ProgressEvent } from "./session.js"

/** Options of `step` and `plan`. */
export interface StepOptions {
  /** Bounds the whole call. A step under way is interrupted, which is as safe as a crash. No bound by default. */
  readonly timeoutMs?: number
  readonly onProgress?: (event: ProgressEvent) => void
}

/** Options of `run`. */
export interface RunOptions extends StepOptions {
  /** How long any one wait may last before the answer is `waiting`. By default `timeoutMs`, or else ten minutes. */
  readonly maxWaitMs?: number
  /** How many outages in a row are ridden out, with backoff, before the answer is `failed`. Five by default. */
  readonly retries?: number
}

/** Options that other libraries have, and that would do harm if ignored. Other fields pass: ports come in any object. */
const MISTAKEN = { dryRun: "Call `plan`, which writes nothing.", timeout: "Give timeoutMs." }

export function checkOptions(options: RunOptions): void {
  for (const [name, remedy] of Object.entries(MISTAKEN)) {
    if (Reflect.get(options, name)) throw new InvalidInputError("InvalidOption", `There is no option ${name}.`, remedy)
  }
  for (const name of ["timeoutMs", "maxWaitMs", "retries"] as const) {
    const value: unknown = options[name]
    if (value === undefined || (typeof value === "number" && !Number.isNaN(value))) continue
    throw new InvalidInputError("InvalidOption", `The option ${name} is not a number.`, "Give one, or leave it out.")
  }
}
