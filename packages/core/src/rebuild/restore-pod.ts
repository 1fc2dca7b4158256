import type { TemplateMetadata, PodSpec } from "../workloads/views.js"
import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { isDnsSubdomain } from "../selectors/syntax.js"

/** A caller's restore pod, checked. */
export interface RestorePod {
  /** Starts the name of the pod that is made. */
  readonly name?: string
  readonly metadata: Pick<TemplateMetadata, "labels" | "annotations">
  readonly spec: PodSpec
  /** The names of the volumes that its containers mount. */
  readonly mounts: readonly string[]
  /** Tells one restore pod from another, so that the record need not hold what may be secret. */
  readonly fingerprint: string
}

/** A fault in a restore pod. `path` leads to the field, so that the reader of a file can name the line. */
export class InvalidRestorePodError extends InvalidInputError {
  constructor(
    readonly path: readonly (string | number)[],
    problem: string,
    remedy: string
  ) {
    super("InvalidRestorePod", `The restore pod${path.length > 0 ? `'s ${path.join(".")}` : ""} ${problem}.`, remedy)
  }
}

type Path = InvalidRestorePodError["path"]
type Fields = Readonly<Record<string, unknown>>

const MAX_DEPTH = 32
const MAX_LENGTH = 1 << 20
const AS_A_POD = "Write it as in any Pod manifest."

function fieldsAt(path: Path, value: unknown): Fields {
  if (typeof value === "object" && value !== null && !Array.isArray(value)) return value as Fields
  throw new InvalidRestorePodError(path, value === undefined ? "is missing" : "is not a map of fields", AS_A_POD)
}

function listAt(path: Path, value: unknown): Fields[] {
  if (value === undefined || value === null) return []
  if (!Array.isArray(value)) throw new InvalidRestorePodError(path, "is not a list", AS_A_POD)
  return value.map((item, index) => fieldsAt([...path, index], item))
}

function textAt(path: Path, value: unknown): string {
  if (typeof value === "string") return value
  if (value === undefined) throw new InvalidRestorePodError(path, "is missing", AS_A_POD)
  throw new InvalidRestorePodError(path, "is not text", "Put it in quotes.")
}

const namesAt = (path: Path, value: unknown): string[] =>
  listAt(path, value).map(({ name }, index) => textAt([...path, index, "name"], name))

const textMapAt = (path: Path, value: unknown): Record<string, string> =>
  Object.fromEntries(
    Object.entries(fieldsAt(path, value ?? {})).map(([key, text]) => [key, textAt([...path, key], text)])
  )

/** JSON with sorted keys and no null fields, so that one pod saved in two ways is still one pod. */
function canonical(value: unknown, depth: number, budget: { left: number }): string {
  budget.left -= typeof value === "string" ? value.length + 1 : 1
  if (depth > MAX_DEPTH || budget.left < 0) {
    const limit = depth > MAX_DEPTH ? `is nested more than ${MAX_DEPTH} deep` : "is larger than 1 MiB"
    throw new InvalidRestorePodError([], limit, "Keep long scripts and data in an image or a ConfigMap.")
  }
  if (typeof value === "bigint") throw new InvalidRestorePodError([], "holds a bigint", "Use a number or text.")
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null"
  if (Array.isArray(value)) return `[${value.map((item) => canonical(item, depth + 1, budget)).join()}]`
  const fields = Object.entries(value as Fields).filter(([, field]) => field !== undefined && field !== null)
  return `{${fields
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, field]) => `${canonical(key, depth, budget)}:${canonical(field, depth + 1, budget)}`)
    .join()}}`
}

/** FNV-1a. It has to tell mistakes apart, not forgeries. */
function fingerprintOf(text: string): string {
  let hash = 0xcbf29ce484222325n
  for (let index = 0; index < text.length; index++) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(text.charCodeAt(index))) * 0x100000001b3n)
  }
  return hash.toString(16).padStart(16, "0")
}

function mountsOf(spec: Fields): string[] {
  if (listAt(["spec", "containers"], spec.containers).length === 0) {
    throw new InvalidRestorePodError(["spec", "containers"], "is missing or empty", "Add the container that restores.")
  }
  return ["initContainers", "containers"].flatMap((group) =>
    listAt(["spec", group], spec[group]).flatMap((container, index) => {
      textAt(["spec", group, index, "name"], container.name)
      return ["volumeMounts", "volumeDevices"].flatMap((use) => namesAt(["spec", group, index, use], container[use]))
    })
  )
}

function checkSpec(spec: Fields): void {
  if (spec.restartPolicy === "Always") {
    const remedy = "Use Never or OnFailure, so that the pod can succeed."
    throw new InvalidRestorePodError(["spec", "restartPolicy"], "is Always", remedy)
  }
  if (spec.nodeName) {
    const remedy = "Remove it, and give the rebuild a node: a pod that skips the scheduler may never get its volumes."
    throw new InvalidRestorePodError(["spec", "nodeName"], "is set", remedy)
  }
  namesAt(["spec", "volumes"], spec.volumes)
  listAt(["spec", "tolerations"], spec.tolerations)
  textMapAt(["spec", "nodeSelector"], spec.nodeSelector)
}

function nameOf(metadata: Fields): string | undefined {
  const field = metadata.name === undefined ? "generateName" : "name"
  if (metadata[field] === undefined) return undefined
  const name = textAt(["metadata", field], metadata[field]).replace(/-$/, "")
  if (isDnsSubdomain(name)) return name
  throw new InvalidRestorePodError(["metadata", field], "is not a name", "Use lower-case letters, digits and hyphens.")
}

/** Checks what volguard reads or changes in the pod. The API server judges the rest. */
export function parseRestorePod(manifest: unknown, namespace: string): RestorePod {
  const pod = fieldsAt([], JSON.parse(canonical(manifest, 0, { left: MAX_LENGTH })))
  if (pod.kind !== undefined && pod.kind !== "Pod") {
    throw new InvalidRestorePodError(["kind"], `is ${quoted(textAt(["kind"], pod.kind))}`, "Give a Pod.")
  }
  const given = fieldsAt(["metadata"], pod.metadata ?? {})
  if (given.namespace !== undefined && given.namespace !== namespace) {
    const remedy = "Remove it: the pod runs beside the replica."
    throw new InvalidRestorePodError(["metadata", "namespace"], `is not ${quoted(namespace)}`, remedy)
  }
  const spec = fieldsAt(["spec"], pod.spec)
  checkSpec(spec)
  const metadata = {
    labels: textMapAt(["metadata", "labels"], given.labels),
    annotations: textMapAt(["metadata", "annotations"], given.annotations)
  }
  const fingerprint = fingerprintOf(JSON.stringify([metadata, spec]))
  return { name: nameOf(given), metadata, spec, mounts: mountsOf(spec), fingerprint }
}
