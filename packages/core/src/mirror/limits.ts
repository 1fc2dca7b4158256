import { refuse, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"

export const REPAIR_WINDOW_MS = 600_000
const MAX_REPAIRS = 3

export const withinWindow = (times: readonly number[], now: number, windowMs: number): number[] =>
  times.filter((time) => time > now - windowMs)

/** All or nothing: so many deletes at once more likely mean a wrong selector than a wish. */
export const judgeDeletes = (maxDeletes: number, due: number, recent = 0): Refuse | undefined =>
  due + recent > maxDeletes
    ? refuse(
        "TooManyDeletes",
        `${due === 1 ? "1 class is" : `${due} classes are`} due for deletion` +
          `${recent > 0 ? `, after ${recent} deleted lately` : ""}. The limit is ${maxDeletes}, so none is deleted.`,
        `Check the selector and the host. If the deletes are meant, raise the limit (--max-deletes ${due + recent}).`,
        { canClear: due <= maxDeletes }
      )
    : undefined

export const fieldContested = (name: string, description: string): Refuse =>
  refuse(
    "FieldContested",
    `Something in the guest undoes what is written to StorageClass ${quoted(name)}. Held back: ${description}.`,
    "Stop the other writer or admission rule, or make a transform agree with it.",
    { canClear: true }
  )

/** `writes` counts those made lately for one version of the host's class. All but the first were repairs. */
export const judgeRepairs = (name: string, description: string, writes: number): Refuse | undefined =>
  writes > MAX_REPAIRS ? fieldContested(name, description) : undefined
