import type { Manifest, ObjectRef, Preconditions } from "@volguard/core"
import type { DeleteOptions, WriteOptions } from "@volguard/runtime"
import { ApiError, badRequest } from "../api/api-error.js"
import { evict } from "../api/eviction.js"
import { applyMergePatch, isFields, type Fields } from "../api/json.js"
import type { ApiServer } from "../api/server.js"
import { applyJsonPatch } from "./json-patch.js"
import { UnsupportedError, type Route } from "./route.js"

/** An HTTP request to the simulated API server. */
export interface ApiRequest {
  readonly method: string
  /** The path and query. */
  readonly url: string
  readonly accept?: string
  readonly contentType?: string
  readonly body?: string
}

const MAX_DEPTH = 200
const PROPAGATIONS = ["Background", "Foreground", "Orphan"] as const

const isShallow = (value: unknown, depth: number): boolean =>
  typeof value !== "object" ||
  value === null ||
  (depth > 0 && Object.values(value).every((each) => isShallow(each, depth - 1)))

function parse({ body = "" }: ApiRequest): unknown {
  let parsed: unknown
  try {
    parsed = JSON.parse(body || "{}")
  } catch {
    throw badRequest("the body is not JSON")
  }
  if (!isShallow(parsed, MAX_DEPTH)) throw badRequest(`the body is nested more than ${MAX_DEPTH} deep`)
  return parsed
}

const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {})

function manifestOf({ kind, namespace, name }: Route, body: unknown): Manifest {
  const given = fieldsOf(body)
  const metadata = fieldsOf(given.metadata)
  if ((given.kind ?? kind.kind) !== kind.kind) throw badRequest("the kind of the object does not match the URL")
  if (name !== undefined && metadata.name !== name) throw badRequest("the name of the object does not match the URL")
  if (kind.namespaced && (metadata.namespace || namespace) !== namespace) {
    throw badRequest("the namespace of the object does not match the URL")
  }
  return { ...given, metadata: { ...metadata, namespace } } as Manifest
}

function preconditionsOf(options: Fields): Partial<Preconditions> {
  const { uid, resourceVersion } = fieldsOf(options.preconditions)
  return {
    ...(typeof uid === "string" && { uid }),
    ...(typeof resourceVersion === "string" && { resourceVersion })
  }
}

function deleteOptionsOf(given: Fields): DeleteOptions & WriteOptions {
  if (given.orphanDependents !== undefined) throw new UnsupportedError("orphanDependents: use propagationPolicy")
  const propagation = PROPAGATIONS.find((policy) => policy === given.propagationPolicy)
  if (!propagation && given.propagationPolicy) throw badRequest("the propagationPolicy is unknown")
  const grace = Number(given.gracePeriodSeconds ?? NaN)
  return { propagation, dryRun: String(given.dryRun) === "All", ...(grace >= 0 && { gracePeriodSeconds: grace }) }
}

function patched(object: unknown, type: string, patch: unknown): unknown {
  if (type === "application/json-patch+json") return applyJsonPatch(object, patch)
  if (type === "application/merge-patch+json") return applyMergePatch(object, patch)
  throw new UnsupportedError(`patches of type ${type}: use a merge patch or a JSON patch`)
}

function eviction(server: ApiServer, ref: ObjectRef, body: unknown): object {
  if (evict(server, ref, preconditionsOf(fieldsOf(fieldsOf(body).deleteOptions))) === "Evicted") {
    return { apiVersion: "v1", kind: "Status", status: "Success", code: 201 }
  }
  throw new ApiError(429, "TooManyRequests", "Cannot evict pod as it would violate the pod's disruption budget.")
}

/** Answers a POST, PUT, PATCH or DELETE with the body of its reply. */
export function write(server: ApiServer, route: Route, request: ApiRequest): object {
  const { kind, namespace, name, subresource, parameters } = route
  const type = request.contentType?.split(";")[0]?.trim() || "application/json"
  if (!type.endsWith("json")) throw new UnsupportedError(`bodies of type ${type}`)
  const body = parse(request)
  const dryRun = parameters.get("dryRun") === "All"
  const options: WriteOptions = { dryRun, ...(subresource === "status" && { subresource }) }
  const ref = { kind, namespace, name: name ?? "" }
  const target = name === undefined ? "collection" : (subresource ?? "object")
  switch (`${request.method} ${target}`) {
    case "POST collection":
      return server.create(kind, manifestOf(route, body), options)
    case "PUT object":
    case "PUT status":
      return server.replace(kind, manifestOf(route, body), options)
    case "PATCH object":
    case "PATCH status":
      return server.patch(ref, (object) => patched(object, type, body), options)
    case "DELETE object": {
      const given = { ...Object.fromEntries(parameters), ...fieldsOf(body) }
      return server.delete(ref, preconditionsOf(given), deleteOptionsOf(given))
    }
    case "POST eviction":
      if (dryRun) throw new UnsupportedError("a dry run of an eviction")
      return eviction(server, ref, body)
    default:
      throw new UnsupportedError(`${request.method} on the ${target} of ${kind.plural}`)
  }
}
