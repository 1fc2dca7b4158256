import {
  formatSize,
  InvalidInputError,
  parseLayerStack,
  parseName,
  type Condition,
  type CsiCapabilities,
  type CsiVolumeState,
  type Json,
  type LabelSelectorObject,
  type LayerStack,
  type Leftover,
  type Manifest,
  type NameKind,
  type Outcome,
  type Properties,
  type PropertyEdits,
  type Size,
  toCondition
} from "@volguard/core"
import { LAYER_KINDS, MAX_SIZE_BYTES } from "@volguard/core/internal"
import fc, { type Arbitrary } from "fast-check"
import { manifests } from "../kubernetes/manifests.js"

function accepts(parse: () => unknown): boolean {
  try {
    parse()
    return true
  } catch (error) {
    if (error instanceof InvalidInputError) return false
    throw error
  }
}

/** A record in which each field of `optional` may be absent. */
export const withOptional = <Required extends object, Optional extends object>(
  required: { [K in keyof Required]: Arbitrary<Required[K]> },
  optional: { [K in keyof Optional]: Arbitrary<Optional[K]> }
): Arbitrary<Required & Partial<Optional>> =>
  fc
    .tuple(fc.record<Required>(required), fc.record(optional, { requiredKeys: [] }))
    .map(([always, sometimes]) => ({ ...always, ...(sometimes as Partial<Optional>) }))

const small = { maxKeys: 3, noNullPrototype: true }

/** From 1 to 2^63 - 1, often at or beside a unit's boundary. */
export const sizeBytes = (): Arbitrary<bigint> =>
  fc.oneof(
    fc
      .tuple(fc.bigInt(1n, 1023n), fc.constantFrom(10n, 20n, 30n, 40n), fc.constantFrom(0n, 0n, -1n, 1n))
      .map(([count, shift, beside]) => (count << shift) + beside),
    fc.bigInt(1n, MAX_SIZE_BYTES)
  )

/** A size in any of the spellings that a request takes. */
export const size = (): Arbitrary<Size> =>
  fc.oneof(sizeBytes(), sizeBytes().map(formatSize), fc.stringMatching(/^[1-9]\d{0,2}(\.5)?(Mi|Gi|Ti|M|G|GiB|GB|e9)$/))

/** A name on a store, in mixed case. */
export const storeName = (kind: NameKind = "volume"): Arbitrary<string> =>
  fc
    .stringMatching(kind === "node" ? /^[A-Za-z][A-Za-z0-9-]{0,12}[a-z0-9]$/ : /^[A-Za-z_][\w-]{1,47}$/)
    .filter((name) => accepts(() => parseName(kind, name)))

/** An RFC 1123 label, which will do for any Kubernetes object or namespace. */
export const objectName = (): Arbitrary<string> => fc.stringMatching(/^[a-z]([a-z0-9-]{0,18}[a-z0-9])?$/)

/** A stack that can work, from the top down. */
export const layerStack = (): Arbitrary<LayerStack> =>
  fc
    .shuffledSubarray(LAYER_KINDS.slice(0, -1), { maxLength: 3 })
    .map((upper): LayerStack => [...upper, "STORAGE"])
    .filter((stack) => accepts(() => parseLayerStack(stack)))

const propertyNamespace = (): Arbitrary<string> => fc.constantFrom("Aux/team", "Aux/app", "DrbdOptions/Net")

const propertyKey = (): Arbitrary<string> =>
  fc.tuple(propertyNamespace(), fc.constantFrom("", "/a", "/A", "/a/b", "s")).map((parts) => parts.join(""))

/** Drawn from few keys, so that they meet those of {@link propertyEdits}. */
export const properties = (): Arbitrary<Properties> =>
  fc.dictionary(propertyKey(), fc.string({ unit: "grapheme" }), small)

/** Edits that never touch a marker. */
export const propertyEdits = (): Arbitrary<PropertyEdits> =>
  withOptional(
    {},
    {
      set: properties(),
      delete: fc.array(propertyKey(), { maxLength: 2 }),
      deleteNamespaces: fc.array(propertyNamespace(), { maxLength: 1 })
    }
  )

const labelKey = (): Arbitrary<string> => fc.constantFrom("tier", "app", "example.com/zone")
const labelValue = (): Arbitrary<string> => fc.constantFrom("fast", "slow", "Fast", "1", "")

/** Drawn from few keys and values, so that a {@link labelSelector} often matches. */
export const labels = (): Arbitrary<Record<string, string>> => fc.dictionary(labelKey(), labelValue(), small)

/** A selector in its object form. */
export const labelSelector = (): Arbitrary<LabelSelectorObject> =>
  withOptional(
    {},
    {
      matchLabels: fc.dictionary(labelKey(), labelValue(), { ...small, maxKeys: 1 }),
      matchExpressions: fc.array(
        fc.oneof(
          fc.record({
            key: labelKey(),
            operator: fc.constantFrom("In", "NotIn"),
            values: fc.array(labelValue(), { minLength: 1, maxLength: 3 })
          }),
          fc.record({ key: labelKey(), operator: fc.constantFrom("Exists", "DoesNotExist") })
        ),
        { maxLength: 2 }
      )
    }
  )

/** A StorageClass that an API server accepts. */
export const storageClass = (): Arbitrary<Manifest> =>
  fc
    .tuple(
      objectName(),
      withOptional(
        { metadata: fc.record({ labels: labels() }) },
        {
          parameters: fc.dictionary(objectName(), fc.string(), small),
          reclaimPolicy: fc.constantFrom("Delete", "Retain"),
          volumeBindingMode: fc.constantFrom("Immediate", "WaitForFirstConsumer"),
          allowVolumeExpansion: fc.constantFrom(true, false, null),
          mountOptions: fc.subarray(["noatime", "discard"])
        }
      )
    )
    .map(([name, changes]) => manifests.storageClass(name, changes))

/** Every declaration that a driver could make, the invalid ones included. */
export const csiCapabilities = (): Arbitrary<CsiCapabilities> =>
  withOptional(
    {
      driver: fc.constant("csi.volguard.test"),
      controllerExpand: fc.boolean(),
      nodeExpand: fc.boolean(),
      controllerPublish: fc.boolean(),
      stageUnstage: fc.boolean()
    },
    { mode: fc.constantFrom("ONLINE", "OFFLINE") }
  )

/** Where a CSI volume is in its life. */
export const csiVolumeState = (): Arbitrary<CsiVolumeState> =>
  fc.constantFrom("created", "controller-published", "staged", "node-published")

/** What a journal record can hold. */
export const json = (): Arbitrary<Json> => fc.json({ maxDepth: 3 }).map((text) => JSON.parse(text) as Json)

const code = (): Arbitrary<string> => fc.stringMatching(/^([A-Z][a-z]{2,8}){1,3}$/)
const sentence = (): Arbitrary<string> => fc.lorem({ mode: "sentences", maxCount: 1 })
const epochMs = (): Arbitrary<number> => fc.integer({ min: 0, max: 4_000_000_000_000 })
const time = (): Arbitrary<string> => epochMs().map((ms) => new Date(ms).toISOString())

/** An outcome of any of the five kinds. */
export function outcome(): Arbitrary<Outcome> {
  const steps = fc.array(fc.record({ action: code(), description: sentence() }), { maxLength: 3 })
  const base = { code: code(), message: sentence(), steps }
  const retryAfterMs = fc.nat(60_000)
  return fc.oneof(
    fc.record({ ...base, outcome: fc.constant("done") }),
    fc.record({ ...base, outcome: fc.constant("planned") }),
    fc.record({ ...base, outcome: fc.constant("refused"), remedy: sentence(), canClear: fc.boolean() }),
    fc.record({ ...base, outcome: fc.constant("waiting"), since: time(), retryAfterMs }),
    fc.record({ ...base, outcome: fc.constant("failed"), retryAfterMs })
  )
}

/** A status condition, as `toCondition` makes them. */
export const condition = (): Arbitrary<Condition> =>
  fc.tuple(outcome(), code(), epochMs()).map(([answer, type, now]) => toCondition(answer, { type, now }))

/** An entry of `listLeftovers`. */
export const leftover = (): Arbitrary<Leftover> =>
  withOptional(
    {
      name: objectName(),
      operation: fc.constantFrom("clone", "restore", "expand", "mirror", "rebuild"),
      message: sentence(),
      remedy: sentence()
    },
    { since: time() }
  )
