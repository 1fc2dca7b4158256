import { kinds, type Kind, type KubeObject, type Manifest, type ObjectRef, type Preconditions } from "@volguard/core"
import type { DeleteOptions, WriteOptions } from "@volguard/runtime"
import { hasEnded, isGoing, timestamp, type SimulatedPod } from "../shapes.js"
import { ApiError, badRequest, conflict, invalid, kindNotServed, namespaceNotFound, notFound } from "./api-error.js"
import { builtInKinds } from "./built-in.js"
import { copyJson, dropEmpty, isFields, sameJson, shortHash, type Draft } from "./json.js"
import { checkMetadataTypes, validateMetadata } from "./metadata.js"
import type { Served } from "./rules.js"
import { Tables } from "./tables.js"

/** A trusted write may set the status along with the rest, and is not validated. */
export interface ServerWriteOptions extends WriteOptions {
  readonly trusted?: boolean
}

const OMITTED_IF_EMPTY = ["labels", "annotations", "finalizers", "ownerReferences"]
const SERVER_OWNED = ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generation"]
const PROPAGATION_FINALIZERS = { Orphan: "orphan", Foreground: "foregroundDeletion", Background: undefined }

export const refOf = (kind: Kind, { metadata }: Manifest): ObjectRef => ({
  kind,
  name: metadata.name,
  namespace: kind.namespaced ? metadata.namespace : undefined
})

const withoutBookkeeping = ({ metadata, status, ...rest }: KubeObject): unknown => rest

/** The API server's verbs, synchronous. Each throws an `ApiError` where the real one answers with a failure. */
export class ApiServer {
  readonly tables = new Tables()
  served: readonly Served[] = builtInKinds()
  /** Kinds whose absence the test has asked for. */
  notInstalled: readonly Kind[] = []
  private readonly uidPrefix: string

  constructor(
    name: string,
    readonly now: () => number
  ) {
    this.uidPrefix = `${shortHash(name)}-0000-4000-8000-`
  }

  find(apiVersion: string | undefined, kindName: string | undefined): Served | undefined {
    return this.served.find(({ kind }) => kind.kind === kindName && kind.apiVersion === apiVersion)
  }

  resolve({ apiVersion, kind }: { readonly apiVersion?: string; readonly kind?: string }): Served {
    const served = this.find(apiVersion, kind)
    if (served) return served
    throw kindNotServed(`${kind} in ${apiVersion}`)
  }

  get(ref: ObjectRef): KubeObject | undefined {
    return this.tables.get(this.resolve(ref.kind).kind, ref.name, ref.namespace)
  }

  existing(ref: ObjectRef, onlyIf: Partial<Preconditions> = {}): KubeObject {
    const object = this.get(ref)
    if (!object) throw notFound(ref.kind, ref.name)
    const { uid, resourceVersion } = object.metadata
    const differs = (what: string, wanted: string, found: string): ApiError =>
      conflict(ref.kind, ref.name, `the ${what} in the precondition (${wanted}) does not match the record (${found})`)
    if (onlyIf.uid !== undefined && onlyIf.uid !== uid) throw differs("UID", onlyIf.uid, uid)
    if (onlyIf.resourceVersion && onlyIf.resourceVersion !== resourceVersion) {
      throw differs("ResourceVersion", onlyIf.resourceVersion, resourceVersion)
    }
    return object
  }

  private draftOf({ kind, rules }: Served, manifest: Manifest): Draft<KubeObject> {
    if (!isFields(manifest.metadata)) throw badRequest("the object has no metadata")
    const draft = copyJson(manifest) as Draft<KubeObject>
    draft.apiVersion = kind.apiVersion
    draft.kind = kind.kind
    if (!kind.namespaced) delete draft.metadata.namespace
    dropEmpty(draft.metadata, OMITTED_IF_EMPTY)
    checkMetadataTypes(draft.metadata)
    rules.defaults?.(draft)
    return draft
  }

  create(asked: Kind, manifest: Manifest, options: ServerWriteOptions = {}): KubeObject {
    const served = this.resolve(asked)
    const { kind, rules } = served
    const draft = this.draftOf(served, manifest)
    const { metadata } = draft
    const serial = this.tables.revision + 1
    if (!metadata.name && typeof metadata.generateName === "string") {
      metadata.name = `${metadata.generateName}${shortHash(String(serial)).slice(0, 5)}`
    }
    if (!metadata.name) throw invalid(kind, "", ["metadata.name"], "name or generateName is required")
    if (kind.namespaced && !this.tables.get(kinds.Namespace, metadata.namespace ?? "", undefined)) {
      throw namespaceNotFound(metadata.namespace ?? "")
    }
    for (const field of SERVER_OWNED) if (field in metadata) Reflect.deleteProperty(metadata, field)
    if (rules.status && !options.trusted) delete draft.status
    if (rules.generation) metadata.generation = 1
    metadata.uid = this.uidPrefix + String(serial).padStart(12, "0")
    metadata.creationTimestamp = timestamp(this.now())
    rules.admit?.(draft, this.tables)
    if (!options.trusted) validateMetadata(kind, draft, undefined)
    rules.validate?.(draft, undefined, this.tables)
    if (metadata.resourceVersion && !options.trusted && !options.dryRun) {
      throw new ApiError(500, "InternalError", "resourceVersion should not be set on objects to be created")
    }
    const { name, namespace } = metadata
    if (this.tables.get(kind, name, namespace)) {
      throw new ApiError(409, "AlreadyExists", `${kind.plural} "${name}" already exists`, { kind, name })
    }
    if (options.dryRun) return { ...draft, metadata: { ...metadata, resourceVersion: "" } }
    return this.tables.commit("Added", kind, draft)
  }

  /** A PUT: the UID and resourceVersion in `object`, where given, are its preconditions. */
  replace(kind: Kind, object: Manifest, options: ServerWriteOptions = {}): KubeObject {
    const { uid, resourceVersion } = object.metadata as Partial<Preconditions>
    const previous = this.existing(refOf(kind, object), { uid, resourceVersion })
    if (!resourceVersion && this.resolve(kind).rules.needsVersion) {
      throw invalid(kind, object.metadata.name, ["metadata.resourceVersion"], "must be specified for an update")
    }
    return this.update(previous, object, options)
  }

  /** Stores what a patch has made of an object. Unlike a PUT's, a wrong UID here is invalid and not a conflict. */
  patch(ref: ObjectRef, change: (object: KubeObject) => unknown, options: ServerWriteOptions = {}): KubeObject {
    const previous = this.existing(ref)
    const next = change(previous)
    if (!isFields(next) || !isFields(next.metadata)) throw badRequest("the patch leaves no object")
    const { name, namespace, uid, resourceVersion } = next.metadata as Partial<KubeObject["metadata"]>
    if (name !== ref.name || namespace !== previous.metadata.namespace) throw badRequest("a patch cannot rename")
    this.existing(ref, { resourceVersion })
    if (uid && uid !== previous.metadata.uid) throw invalid(ref.kind, ref.name, ["metadata.uid"], "field is immutable")
    return this.update(previous, next as Manifest, options)
  }

  private update(previous: KubeObject, wanted: Manifest, options: ServerWriteOptions): KubeObject {
    const served = this.resolve(previous)
    const { kind, rules } = served
    const ofStatus = options.subresource === "status"
    if (ofStatus && !rules.status) throw new ApiError(404, "NotFound", `${kind.plural} have no status subresource`)
    const keepsStatus = rules.status === true && !options.trusted
    const draft = this.draftOf(
      served,
      ofStatus ? { ...previous, status: wanted.status } : keepsStatus ? { ...wanted, status: previous.status } : wanted
    )
    const { metadata } = draft
    for (const field of SERVER_OWNED) {
      if (field in previous.metadata) metadata[field] = previous.metadata[field]
      else if (field in metadata) Reflect.deleteProperty(metadata, field)
    }
    metadata.resourceVersion = previous.metadata.resourceVersion
    if (ofStatus) rules.validateStatus?.(draft)
    else if (!options.trusted) {
      validateMetadata(kind, draft, previous)
      rules.validate?.(draft, previous, this.tables)
    }
    if (sameJson(draft, previous)) return previous
    if (rules.generation && !sameJson(withoutBookkeeping(draft), withoutBookkeeping(previous))) {
      metadata.generation = (metadata.generation ?? 0) + 1
    }
    if (options.dryRun) return draft
    const released = isGoing(draft) && !metadata.finalizers && !metadata.deletionGracePeriodSeconds
    return released ? this.erase(draft) : this.tables.commit("Modified", kind, draft)
  }

  delete(ref: ObjectRef, onlyIf: Partial<Preconditions>, options: DeleteOptions & WriteOptions = {}): KubeObject {
    const previous = this.existing(ref, onlyIf)
    if (options.dryRun) return previous
    const { kind } = this.resolve(ref.kind)
    const { metadata } = previous
    const added = options.propagation && PROPAGATION_FINALIZERS[options.propagation]
    const finalizers = (metadata.finalizers ?? [])
      .filter((finalizer) => !options.propagation || !Object.values(PROPAGATION_FINALIZERS).includes(finalizer))
      .concat(added ?? [])
    const grace = kind === kinds.Pod ? graceOf(previous as SimulatedPod, options.gracePeriodSeconds) : 0
    if (grace === 0 && finalizers.length === 0) return this.erase(previous)
    const next = {
      ...previous,
      metadata: copyJson({
        ...metadata,
        finalizers: finalizers.length > 0 ? finalizers : undefined,
        generation: metadata.generation && metadata.generation + (isGoing(previous) ? 0 : 1),
        deletionTimestamp: metadata.deletionTimestamp ?? timestamp(this.now() + grace * 1000),
        deletionGracePeriodSeconds: grace
      })
    }
    return sameJson(next, previous) ? previous : this.tables.commit("Modified", kind, next)
  }

  /** Removes an object whatever holds it. */
  erase(object: KubeObject): KubeObject {
    const { kind } = this.resolve(object)
    if (kind === kinds.Namespace) {
      const inside = this.served.flatMap((each) => this.tables.list(each.kind, object.metadata.name))
      for (const each of inside) this.erase(each)
    }
    return this.tables.commit("Deleted", kind, object)
  }
}

/** Only a pod that a kubelet may be running gets time to stop, and a second delete can only shorten it. */
function graceOf(pod: SimulatedPod, asked: number | undefined): number {
  if (pod.spec.nodeName === undefined || hasEnded(pod)) return 0
  const granted = pod.metadata.deletionGracePeriodSeconds
  if (typeof granted === "number") return Math.min(granted, asked ?? granted)
  return asked ?? pod.spec.terminationGracePeriodSeconds ?? 30
}
