import { done, refuse, type Details, type Refuse, type Verdict, type Wait } from "../outcome/decision.js"

export type ClassVerdict = readonly [name: string, verdict: Verdict]

const MAX_TOLD = 5
const MAX_DETAILED = 1000

const classes = (count: number): string => (count === 1 ? "1 class" : `${count} classes`)

function told(texts: readonly string[]): string {
  const distinct = [...new Set(texts)]
  const more = distinct.length > MAX_TOLD ? [`And ${distinct.length - MAX_TOLD} more.`] : []
  return [...distinct.slice(0, MAX_TOLD), ...more].join(" ")
}

/** One verdict for a whole guest. It does not depend on the order of the classes. */
export function summarizeMirror(verdicts: Iterable<ClassVerdict>): Verdict {
  let inSync = 0
  const unowned: string[] = []
  const problems: [string, Refuse | Wait][] = []
  for (const [name, verdict] of verdicts) {
    if (verdict._tag !== "Done") problems.push([name, verdict])
    else if (verdict.code === "InSync") inSync++
    else if (verdict.code === "NotOurs") unowned.push(name)
  }
  problems.sort(([a], [b]) => (a < b ? -1 : 1))
  const details: Details = {
    inSync,
    unowned: unowned.sort().slice(0, MAX_DETAILED),
    problems: problems
      .slice(0, MAX_DETAILED)
      .map(([name, { code, message, details }]) => ({ name, code, message, ...details }))
  }

  const refusals = problems.flatMap(([, verdict]) => (verdict._tag === "Refuse" ? [verdict] : []))
  const [first] = refusals
  if (first) {
    const message = `${told(refusals.map((each) => each.message))} In sync: ${classes(inSync)}.`
    const options = { canClear: refusals.every(({ canClear }) => canClear), details }
    const mixed = refuse("SeveralConflicts", message, told(refusals.map(({ remedy }) => remedy)), options)
    return refusals.every(({ code }) => code === first.code) ? { ...mixed, code: first.code } : mixed
  }
  const waiting = problems[0]?.[1]
  if (waiting) return { ...waiting, message: told(problems.map(([, { message }]) => message)), details }
  const kept = unowned.length > 0 ? ` Left alone as not ours: ${classes(unowned.length)}.` : ""
  return done("Mirrored", `In sync with the host: ${classes(inSync)}.${kept}`, details)
}
