import type { Kind } from "@volguard/core"
import { badRequest, kindNotServed } from "../api/api-error.js"
import type { ApiServer } from "../api/server.js"

/** A request for something that a real API server has and the simulator lacks. */
export class UnsupportedError extends Error {
  constructor(feature: string) {
    super(`The simulated Kubernetes does not support ${feature}.`)
  }
}

/** What a URL addresses. */
export interface Route {
  readonly kind: Kind
  readonly namespace?: string
  readonly name?: string
  readonly subresource?: string
  readonly parameters: URLSearchParams
}

const KNOWN_PARAMETERS = new Set([
  ...["watch", "labelSelector", "fieldSelector", "limit", "continue", "resourceVersion", "allowWatchBookmarks"],
  ...["timeoutSeconds", "timeout", "pretty", "dryRun", "fieldManager", "propagationPolicy", "gracePeriodSeconds"]
])

export function splitUrl(url: string): { readonly segments: string[]; readonly parameters: URLSearchParams } {
  const [path = "", query] = url.split(/\?(.*)/s)
  try {
    return { segments: path.split("/").filter(Boolean).map(decodeURIComponent), parameters: new URLSearchParams(query) }
  } catch {
    throw badRequest("the path is not properly encoded")
  }
}

export function routeOf(server: ApiServer, url: string): Route {
  const { segments, parameters } = splitUrl(url)
  const [root, ...rest] = segments
  if (root !== "api" && root !== "apis") throw new UnsupportedError(`the path /${segments.join("/")}`)
  const apiVersion = rest.splice(0, root === "api" ? 1 : 2).join("/")
  const inNamespace = rest[0] === "namespaces" && rest.length > 2 && rest[2] !== "status" && rest[2] !== "finalize"
  const namespace = inNamespace ? rest.splice(0, 2)[1] : undefined
  const [plural, name, ...below] = rest
  const addressed = (kind: Kind): boolean => kind.apiVersion === apiVersion && kind.plural === plural
  if (server.notInstalled.some(addressed)) throw kindNotServed(`${plural} in ${apiVersion}`)
  const kind = server.served.find((served) => addressed(served.kind))?.kind
  // A 404 would pass for an object's absence, and the test would go green for the wrong reason.
  if (!kind) throw new UnsupportedError(`${plural} in ${apiVersion}: name the kind in \`kinds\` or \`notInstalled\``)
  if (inNamespace ? !kind.namespaced : kind.namespaced && name !== undefined) throw kindNotServed("that scope")
  for (const key of parameters.keys())
    if (!KNOWN_PARAMETERS.has(key)) throw new UnsupportedError(`the parameter ${key}`)
  const subresource = below.length > 0 ? below.join("/") : undefined
  if (subresource !== undefined && subresource !== "status" && `${plural}/${subresource}` !== "pods/eviction") {
    throw new UnsupportedError(`the subresource ${plural}/${subresource}`)
  }
  return { kind, namespace, name, subresource, parameters }
}
