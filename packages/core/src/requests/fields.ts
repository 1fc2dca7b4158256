import { isFields } from "../json/fields.js"
import { InvalidInputError, quoted } from "../outcome/invalid-input.js"

const MAX_TEXT_LENGTH = 4096

export const invalidRequest = (message: string, remedy: string): InvalidInputError =>
  new InvalidInputError("InvalidRequest", message, remedy)

/** Refuses a field that would otherwise be ignored, such as a misspelt one. */
export function checkFields(request: unknown, known: readonly string[]): void {
  const remedy = `Give an object with some of the fields ${known.join(", ")}.`
  if (!isFields(request)) throw invalidRequest("The request is not an object.", remedy)
  const unknown = Object.keys(request).find((field) => !known.includes(field) && request[field] !== undefined)
  if (unknown !== undefined) throw invalidRequest(`The request has an unknown field ${quoted(unknown)}.`, remedy)
}

export function parseText(field: string, value: unknown, longest = MAX_TEXT_LENGTH): string {
  if (typeof value === "string" && value.length > 0 && value.length <= longest && !value.includes("\0")) return value
  throw invalidRequest(`The ${field} is empty, too long or not text.`, `Give text of 1 to ${longest} characters.`)
}

export function parseFlag(field: string, value: unknown = false): boolean {
  if (typeof value === "boolean") return value
  throw invalidRequest(`The field ${field} is not a boolean.`, "Give true or false.")
}

export function parseCount(field: string, value: unknown, least: number, most: number): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= least && value <= most) return value
  throw invalidRequest(`The ${field} is out of range.`, `Give a whole number from ${least} to ${most}.`)
}

/** Parses a field that may be left out. */
export const optional = <A, B>(value: A | undefined, parse: (value: A) => B): B | undefined =>
  value === undefined ? undefined : parse(value)
