import type { KubeObject } from "@volguard/core"
import type { Query } from "@volguard/runtime"
import { ApiError, badRequest, notFound } from "../api/api-error.js"
import { customRules } from "../api/built-in.js"
import { matcherOf } from "../api/queries.js"
import type { ApiServer } from "../api/server.js"
import { keyOf } from "../api/tables.js"
import { UnsupportedError, type Route } from "./route.js"

export function queryOf({ kind, namespace, name, parameters }: Route): Query {
  const fields = new Map<string, string>()
  for (const term of parameters.get("fieldSelector")?.match(/(\\.|[^,])+/g) ?? []) {
    const [, field, value = ""] = /^metadata\.(name|namespace)==?(.*)$/s.exec(term) ?? []
    if (field === undefined || fields.has(field)) throw new UnsupportedError(`the field selector ${term}`)
    fields.set(field, value.replace(/\\(.)/g, "$1"))
  }
  const labelSelector = parameters.get("labelSelector") ?? undefined
  return { kind, namespace: namespace ?? fields.get("namespace"), name: name ?? fields.get("name"), labelSelector }
}

export function wholeNumber(parameters: URLSearchParams, name: string): number {
  const text = parameters.get(name) || "0"
  if (!/^\d{1,15}$/.test(text)) throw badRequest(`${name} must be a whole number`)
  return Number(text)
}

function readToken(token: string): { readonly revision: number; readonly after: string } {
  const [, revision, after] = /^(\d{1,15}) (.+)$/s.exec(Buffer.from(token, "base64url").toString()) ?? []
  if (after === undefined) throw badRequest("the continue token is not valid")
  return { revision: Number(revision), after }
}

const keyOfObject = ({ metadata }: KubeObject): string => keyOf(metadata.name, metadata.namespace)

/** One page. All pages of a list show the same revision. */
function list(server: ApiServer, route: Route, at: number): object {
  const { kind, parameters } = route
  const { tables } = server
  const token = parameters.get("continue")
  const { revision, after } = token ? readToken(token) : { revision: at, after: "" }
  if (token) tables.since(revision)
  if (wholeNumber(parameters, "resourceVersion") > tables.revision) {
    throw new ApiError(504, "Timeout", "Too large resource version")
  }
  const matches = matcherOf(queryOf(route))
  const all = tables.listAt(kind, revision).filter((object) => keyOfObject(object) > after && matches(object))
  const limit = parameters.get("resourceVersion") === "0" ? 0 : wholeNumber(parameters, "limit")
  const last = limit > 0 && all.length > limit ? all[limit - 1] : undefined
  const items = last ? all.slice(0, limit) : all
  const custom = server.resolve(kind).rules === customRules
  return {
    apiVersion: kind.apiVersion,
    kind: `${kind.kind}List`,
    metadata: {
      resourceVersion: String(revision),
      continue: last && Buffer.from(`${revision} ${keyOfObject(last)}`).toString("base64url")
    },
    items: custom ? items : items.map(({ apiVersion, kind: _kind, ...rest }) => rest)
  }
}

/** Answers a GET as things stood at revision `at`. */
export function read(server: ApiServer, route: Route, at: number): object {
  const { kind, name } = route
  if (name === undefined) return list(server, route, at)
  const object = server.tables.listAt(kind, at).find(matcherOf({ kind, name, namespace: route.namespace }))
  if (!object) throw notFound(kind, name)
  return object
}
