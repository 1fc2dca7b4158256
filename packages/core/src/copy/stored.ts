import { isFields, type Fields } from "../json/fields.js"

export const isText = (value: unknown): value is string => typeof value === "string"

export const isAbsentOr = (value: unknown, check: (value: unknown) => boolean): boolean =>
  value === undefined || check(value)

export const isListOf = (value: unknown, check: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(check)

const FORMAT = 1

export const encodeStored = (fields: object): string => JSON.stringify({ format: FORMAT, ...fields })

/** Gives nothing for text that is damaged or of another format. */
export function decodeStored(text: string): Fields | undefined {
  try {
    const value: unknown = JSON.parse(text)
    if (!isFields(value)) return undefined
    const { format, ...fields } = value
    return format === FORMAT ? fields : undefined
  } catch {
    return undefined
  }
}
