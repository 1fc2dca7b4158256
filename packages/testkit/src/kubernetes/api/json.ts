/** A JSON object whose fields are not known. */
export type Fields = Record<string, unknown>

/** `T` with every field open to change. */
export type Draft<T> = T extends object ? { -readonly [K in keyof T]: Draft<T[K]> } : T

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value)

/** Sets an own field, even one called `__proto__`. */
export function setField(target: Fields, key: string, value: unknown): void {
  if (key !== "__proto__") target[key] = value
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true })
}

/** A deep copy without `undefined` fields, as a trip over the wire would give. */
export function copyJson<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value
  if (Array.isArray(value)) return value.map(copyJson) as T
  const copy: Fields = {}
  for (const key of Object.keys(value)) {
    const field = (value as Fields)[key]
    if (field !== undefined) setField(copy, key, copyJson(field))
  }
  return copy as T
}

export function freezeJson<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value
  for (const field of Object.values(value)) freezeJson(field)
  return Object.freeze(value)
}

/** Equality that ignores the order of keys. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameJson(item, b[i]))
  if (!isFields(a) || !isFields(b)) return false
  for (const key in a) if (!sameJson(a[key], b[key])) return false
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false
  return true
}

/** RFC 7386. The result shares untouched parts with both inputs. */
export function applyMergePatch(target: unknown, patch: unknown): unknown {
  if (!isFields(patch)) return patch
  const merged: Fields = isFields(target) ? { ...target } : {}
  for (const [key, value] of Object.entries(patch)) {
    if (value === undefined) continue
    const current = Object.hasOwn(merged, key) ? merged[key] : undefined
    if (value === null) Reflect.deleteProperty(merged, key)
    else setField(merged, key, applyMergePatch(current, value))
  }
  return merged
}

/** Drops the named fields where they are null or empty, as Go's `omitempty` does. */
export function dropEmpty(target: Fields, keys: readonly string[]): void {
  for (const key of keys) {
    const value = target[key]
    if (value === null || (typeof value === "object" && Object.keys(value).length === 0)) {
      Reflect.deleteProperty(target, key)
    }
  }
}

/** FNV-1a, in eight hexadecimal digits. */
export function shortHash(text: string): string {
  let hash = 0x811c9dc5
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193)
  return (hash >>> 0).toString(16).padStart(8, "0")
}
