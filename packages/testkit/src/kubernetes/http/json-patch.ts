import { ApiError, badRequest } from "../api/api-error.js"
import { copyJson, isFields, sameJson, setField, type Fields } from "../api/json.js"

const MAX_OPERATIONS = 10_000

const rejected = (why: string): ApiError => new ApiError(422, "Invalid", `the JSON patch does not apply: ${why}`)

/** A place in a document: a field of an object, or an index of an array. */
type Place = { readonly fields: Fields; readonly key: string } | { readonly items: unknown[]; readonly index: number }

const exists = (place: Place): boolean =>
  "fields" in place ? Object.hasOwn(place.fields, place.key) : place.index < place.items.length

function valueAt(place: Place): unknown {
  if (!exists(place)) throw rejected("a path leads nowhere")
  return "fields" in place ? place.fields[place.key] : place.items[place.index]
}

function placeOf(root: Fields, pointer: unknown): Place {
  if (typeof pointer !== "string" || !/^(\/|$)/.test(pointer)) throw rejected("a path is not a JSON pointer")
  let place: Place = { fields: root, key: "document" }
  for (const token of pointer.split("/").slice(1)) {
    const parent: unknown = valueAt(place)
    if (isFields(parent)) place = { fields: parent, key: token.replaceAll("~1", "/").replaceAll("~0", "~") }
    else if (Array.isArray(parent) && /^(-|0|[1-9]\d*)$/.test(token)) {
      place = { items: parent, index: token === "-" ? parent.length : Number(token) }
    } else throw rejected("a path leads nowhere")
  }
  return place
}

function add(place: Place, value: unknown): void {
  if ("fields" in place) return setField(place.fields, place.key, value)
  if (place.index > place.items.length) throw rejected("an index is out of range")
  place.items.splice(place.index, 0, value)
}

function take(place: Place): unknown {
  const value = valueAt(place)
  if ("fields" in place) Reflect.deleteProperty(place.fields, place.key)
  else place.items.splice(place.index, 1)
  return value
}

function applyOne(root: Fields, { op, path, from, value }: Fields): void {
  if (op === "move" || op === "copy") {
    const moved = op === "move" ? take(placeOf(root, from)) : copyJson(valueAt(placeOf(root, from)))
    return add(placeOf(root, path), moved)
  }
  const place = placeOf(root, path)
  if (op === "remove") return void take(place)
  if (value === undefined) throw rejected("an operation has no value")
  if (op === "test") {
    if (!sameJson(exists(place) ? valueAt(place) : null, value)) throw rejected("a test has failed")
    return
  }
  if (op !== "add" && op !== "replace") throw rejected("an operation is unknown")
  // Go's library lets `replace` set a field that is absent, and controllers rely on that.
  if (op === "replace" && "items" in place) take(place)
  add(place, copyJson(value))
}

/** RFC 6902, as the API server applies it. Neither input is changed. */
export function applyJsonPatch(document: unknown, patch: unknown): unknown {
  if (!Array.isArray(patch) || !patch.every(isFields)) throw badRequest("a JSON patch must be an array of operations")
  if (patch.length > MAX_OPERATIONS) throw badRequest(`a JSON patch may have at most ${MAX_OPERATIONS} operations`)
  const root: Fields = { document: copyJson(document) }
  for (const operation of patch) applyOne(root, operation)
  return root.document
}
