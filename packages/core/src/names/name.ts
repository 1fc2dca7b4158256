import { InvalidInputError, quoted } from "../outcome/invalid-input.js"

/** What a name in a store can stand for. */
export type NameKind = "volume" | "snapshot" | "group" | "pool" | "node"

/** The group that every store has, and that cannot be deleted. */
export const DEFAULT_GROUP = "DfltRscGrp"

const RESERVED_VOLUME_NAMES = ["ALL", "PROXY"]
const HOST_LABEL = /^[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?$/

/** The spelling under which names are compared. Only ASCII folds, so no other letter can pass for a valid name. */
export const foldName = (name: string): string => name.replace(/[a-z]+/g, (letters) => letters.toUpperCase())

/** Whether two names mean the same object. Every backend ignores case. */
export const sameName = (a: string, b: string): boolean => foldName(a) === foldName(b)

/** Whether two lists hold the same names, in any order. */
export function sameNames(a: readonly string[], b: readonly string[]): boolean {
  const [left, right] = [new Set(a.map(foldName)), new Set(b.map(foldName))]
  return left.size === right.size && [...left].every((name) => right.has(name))
}

function problemWith(kind: NameKind, name: string): string | undefined {
  const [shortest, longest] = [kind === "pool" ? 3 : 2, kind === "node" ? 255 : 48]
  if (name.length < shortest || name.length > longest) return `is not ${shortest} to ${longest} characters long`
  if (kind === "node")
    return name.split(".").every((label) => HOST_LABEL.test(label)) ? undefined : "is not a host name"
  if (!/^[\w-]+$/.test(name)) return "holds a character other than ASCII letters, digits, - and _"
  if (/^[\d-]/.test(name)) return "does not start with a letter or _"
  if (!/[A-Za-z]/.test(name)) return "holds no letter"
  return kind === "volume" && RESERVED_VOLUME_NAMES.includes(foldName(name)) ? "is reserved" : undefined
}

/**
 * Checks a name against LINSTOR's rules, and gives it back as it was spelled.
 *
 * @throws {@link InvalidInputError} if it breaks one.
 */
export function parseName(kind: NameKind, name: unknown): string {
  const remedy = `Choose a name such as ${kind === "node" ? "node-1" : "data-1"}.`
  if (typeof name !== "string") throw new InvalidInputError("InvalidName", `The ${kind} name is not text.`, remedy)
  const problem = problemWith(kind, name)
  if (problem === undefined) return name
  throw new InvalidInputError("InvalidName", `The ${kind} name ${quoted(name)} ${problem}.`, remedy)
}
