import type { Kind, ObjectRef, Preconditions } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { PortError, type Query } from "@volguard/runtime"

/** What the adapter throws, and the port fails with, for a call that it will not send. */
export const invalidCall = (message: string): PortError =>
  new PortError({ reason: "Invalid", code: "InvalidCall", message })

/** An empty or relative segment would address the whole collection, or another one. */
function segment(what: string, text: string | undefined): string {
  if (text && text.length <= 512 && text !== "." && text !== ".." && !/[/%\p{Surrogate}]/u.test(text)) {
    return encodeURIComponent(text)
  }
  throw invalidCall(`${quoted(text ?? "")} cannot be ${what}.`)
}

function basePath(kind: Kind, namespace: string | undefined): string {
  if (namespace !== undefined && !kind.namespaced) throw invalidCall(`A ${kind.kind} is in no namespace.`)
  const version = kind.apiVersion.split("/").map((part) => segment("part of an apiVersion", part))
  const scope = namespace === undefined ? "" : `/namespaces/${segment("a namespace", namespace)}`
  return `${version.length > 1 ? "/apis" : "/api"}/${version.join("/")}${scope}/${segment("a plural", kind.plural)}`
}

/** Where an object of this kind and namespace is created. */
export function collectionPath(kind: Kind, namespace: string | undefined): string {
  if (namespace === undefined && kind.namespaced) throw invalidCall(`A ${kind.kind} needs a namespace.`)
  return basePath(kind, namespace)
}

export const objectPath = ({ kind, namespace, name }: ObjectRef, subresource?: string): string =>
  `${collectionPath(kind, namespace)}/${segment(`the name of a ${kind.kind}`, name)}${subresource ? `/${subresource}` : ""}`

export function withParameters(path: string, parameters: Record<string, string | undefined>): string {
  const given = Object.entries(parameters).filter((entry): entry is [string, string] => entry[1] !== undefined)
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given).toString()}`
}

export const queryPath = (query: Query, parameters: Record<string, string | undefined>): string =>
  withParameters(basePath(query.kind, query.namespace), {
    labelSelector: query.labelSelector || undefined,
    fieldSelector: query.name === undefined ? undefined : `metadata.name=${query.name.replace(/[\\,=]/g, "\\$&")}`,
    ...parameters
  })

/** The server reads an empty UID, and a resourceVersion of "" or "0", as no condition at all. */
export function checkedPreconditions({ uid, resourceVersion }: Preconditions): Preconditions {
  if (uid && !/^0*$/.test(resourceVersion ?? "absent")) return resourceVersion ? { uid, resourceVersion } : { uid }
  throw invalidCall("A write needs the UID and resourceVersion of a stored object.")
}

export const describeObject = ({ kind, namespace, name }: ObjectRef): string =>
  `${kind.kind} ${quoted(namespace === undefined ? name : `${namespace}/${name}`)}`

export const describeQuery = ({ kind, namespace }: Query): string =>
  namespace === undefined ? kind.plural : `${kind.plural} in ${quoted(namespace)}`
