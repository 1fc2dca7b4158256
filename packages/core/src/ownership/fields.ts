// A three-way comparison of what is wanted, what is stored, and which fields we wrote last time.
import { isFields } from "../json/fields.js"
import type { Json } from "../outcome/decision.js"

/** A value with every scalar replaced by 1: it says which fields were written, and holds none of their data. */
export type Shape = 1 | readonly Shape[] | { readonly [field: string]: Shape }

/** One field to set, or to remove if `to` is undefined. */
export interface Change {
  readonly path: readonly string[]
  readonly from: unknown
  readonly to: unknown
}

const isList = (value: unknown): value is readonly unknown[] => Array.isArray(value)

/** Own fields only, since `constructor` is a valid label. Null reads as absent, as it does to the server. */
export const fieldOf = (value: unknown, name: string): unknown =>
  isFields(value) && Object.hasOwn(value, name) ? (value[name] ?? undefined) : undefined

export const fieldAt = (value: unknown, path: readonly string[]): unknown => path.reduce(fieldOf, value)

const namesOf = (value: unknown): string[] =>
  isFields(value) ? Object.keys(value).filter((name) => value[name] !== undefined && value[name] !== null) : []

/** Plain assignment, which is several times faster than `Object.fromEntries`, except for the one name that it mistakes. */
function put<T>(fields: Record<string, T>, name: string, value: T): void {
  if (name !== "__proto__") fields[name] = value
  else Object.defineProperty(fields, name, { value, enumerable: true, writable: true, configurable: true })
}

export function without<T>(
  fields: Readonly<Record<string, T>> | undefined,
  names: readonly (string | undefined)[]
): Record<string, T> {
  const rest: Record<string, T> = {}
  if (fields) for (const name of Object.keys(fields)) if (!names.includes(name)) put(rest, name, fields[name] as T)
  return rest
}

export function shapeOf(value: unknown): Shape {
  if (isList(value)) return value.map(shapeOf)
  if (!isFields(value)) return 1
  const shape: Record<string, Shape> = {}
  for (const name of namesOf(value).sort()) put(shape, name, shapeOf(value[name]))
  return shape
}

/** Whether `whole` has all that `part` has. The server drops empty maps and lists, so absence covers those. */
export function covers(whole: unknown, part: unknown): boolean {
  if (isList(part)) {
    const items = whole ?? []
    return isList(items) && items.length === part.length && part.every((item, index) => covers(items[index], item))
  }
  if (!isFields(part)) return whole === part
  return isFields(whole ?? {}) && namesOf(part).every((name) => covers(fieldOf(whole, name), part[name]))
}

/** A list is written whole. Extra fields in its items are the server's defaults, unless we wrote them. */
const listDiffers = (wanted: readonly unknown[], stored: unknown, wrote: unknown): boolean =>
  !covers(stored, wanted) || (!covers(wanted, stored ?? []) && !covers(shapeOf(wanted), wrote ?? []))

/** What must change in `stored`. A field that is not wanted is removed only if `wrote`, a shape, has it. */
export function changesOf(wanted: unknown, stored: unknown, wrote: unknown, path: readonly string[] = []): Change[] {
  const whole = [{ path, from: stored, to: wanted }]
  const byField = (): Change[] =>
    [...new Set([...namesOf(wanted), ...namesOf(wrote)])]
      .sort()
      .flatMap((name) => changesOf(fieldOf(wanted, name), fieldOf(stored, name), fieldOf(wrote, name), [...path, name]))

  if (wanted === undefined) {
    if (stored === undefined || wrote === undefined) return []
    return isFields(stored) && !covers(wrote, shapeOf(stored)) && isFields(wrote) ? byField() : whole
  }
  if (isFields(wanted)) return isFields(stored ?? {}) ? byField() : whole
  return (isList(wanted) ? listDiffers(wanted, stored, wrote) : wanted !== stored) ? whole : []
}

/** The JSON merge patch that makes the changes. */
export function mergePatchOf(changes: readonly Change[], depth = 0): { readonly [field: string]: Json } {
  const groups = new Map<string, Change[]>()
  for (const change of changes) {
    const name = change.path[depth] ?? ""
    const group = groups.get(name)
    if (group) group.push(change)
    else groups.set(name, [change])
  }
  return Object.fromEntries(
    [...groups].map(([name, group]) => {
      const leaf = group.find(({ path }) => path.length === depth + 1)
      return [name, leaf ? ((leaf.to ?? null) as Json) : mergePatchOf(group, depth + 1)]
    })
  )
}
