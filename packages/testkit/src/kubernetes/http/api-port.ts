import type { Manifest } from "@volguard/core"
import { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import { show, type PortPlan } from "../../explorer/port-plan.js"
import { ApiError, toPortError } from "../api/api-error.js"
import { openWatch } from "../api/queries.js"
import type { ApiServer } from "../api/server.js"
import { droppedWatch, type ClusterRequest, type Surroundings } from "../cluster.js"
import { deafened, revisionBehind } from "../port-plans.js"
import { backstageOf, type SimulatedKubernetes } from "../simulate.js"
import { discover } from "./discovery.js"
import { queryOf, read } from "./reads.js"
import { routeOf, UnsupportedError, type Route } from "./route.js"
import { write, type ApiRequest } from "./writes.js"

/** The body of a successful reply. */
export interface ApiReply {
  readonly body: object
  /** The connection breaks when half of it has been sent. */
  readonly cutShort?: boolean
}

/** The simulated API server at the level of HTTP requests: what `serveKubernetes` listens for. */
export interface KubernetesApi {
  read(request: ApiRequest): Effect.Effect<ApiReply, PortError>
  /** A read with `resourceVersion=0`, which lets the server answer from its cache. */
  cachedRead(request: ApiRequest): Effect.Effect<ApiReply, PortError>
  write(request: ApiRequest): Effect.Effect<ApiReply, PortError>
  /** Ends once `signal` is aborted. */
  watch(request: ApiRequest, onEvent: (event: object) => void, signal: AbortSignal): Effect.Effect<void, PortError>
}

const WRITE_VERBS: Readonly<Record<string, ClusterRequest["verb"]>> = {
  PUT: "replace",
  PATCH: "patch",
  DELETE: "delete"
}

/** The refusals behind the port's errors, which the HTTP server gives in full. */
export const refusals = new WeakMap<PortError, ApiError>()

function failure(error: unknown): Effect.Effect<never, PortError> {
  if (error instanceof PortError) return Effect.fail(error)
  if (!(error instanceof ApiError)) return Effect.die(error)
  const portError = toPortError(error)
  refusals.set(portError, error)
  return Effect.fail(portError)
}

const lands = ({ url }: ApiRequest): boolean => !/[?&]dryRun=All(&|$)/.test(url)

function checkAccept({ accept = "*/*" }: ApiRequest): void {
  if (accept.split(",").some((type) => /json|\*/.test(type) && !type.includes("as="))) return
  throw new UnsupportedError(`replies of type ${accept}`)
}

export function apiOf(server: ApiServer, around: Surroundings, behind = false): KubernetesApi {
  function admit(request: ApiRequest, verbOf: (route: Route) => ClusterRequest["verb"]): Route {
    checkAccept(request)
    const route = routeOf(server, request.url)
    const { kind, namespace, name } = route
    const isWrite = request.method !== "GET" && lands(request)
    const refusal = around.before({ verb: verbOf(route), kind, namespace, name, isWrite })
    if (refusal) throw refusal
    return route
  }

  const answer = (body: () => object): Effect.Effect<ApiReply, PortError> =>
    Effect.suspend(() => {
      try {
        return Effect.succeed({ body: body() })
      } catch (error) {
        return failure(error)
      }
    })

  const get: KubernetesApi["read"] = (request) =>
    answer(() => {
      const document = discover(server, request.url)
      if (document) {
        checkAccept(request)
        return document
      }
      const route = admit(request, ({ name }) => (name === undefined ? "list" : "get"))
      return read(server, route, behind ? revisionBehind(server, queryOf(route)) : server.tables.revision)
    })

  return {
    read: get,
    cachedRead: get,
    write: (request) =>
      answer(() => {
        const route = admit(request, ({ name }) => WRITE_VERBS[request.method] ?? (name ? "evict" : "create"))
        const body = write(server, route, request)
        around.afterWrite()
        return body
      }),
    watch: (request, onEvent, signal) =>
      Effect.async<void, PortError>((resume) => {
        try {
          const route = admit(request, () => "watch")
          const stop = openWatch(
            server,
            queryOf(route),
            route.parameters.get("resourceVersion") ?? "",
            ({ type, object }) => onEvent({ type: type.toUpperCase(), object }),
            (dropped) => resume(dropped ? Effect.fail(droppedWatch()) : Effect.void)
          )
          const end = (): void => {
            stop()
            resume(Effect.void)
          }
          if (signal.aborted) end()
          else signal.addEventListener("abort", end)
          return Effect.sync(stop)
        } catch (error) {
          return resume(failure(error))
        }
      })
  }
}

/** With what the URL does not tell: the name of a new object, or what a patch does. */
function describe({ method, url, body = "" }: ApiRequest): string {
  try {
    if (method === "PATCH") return `${method} ${url} ${show(JSON.parse(body))}`
    const { name } = (JSON.parse(body) as Manifest).metadata
    if (method === "POST" && name) return `${method} ${url} (${name})`
  } catch {
    // It has no body, or one that is not an object.
  }
  return `${method} ${url}`
}

/** A simulated cluster's HTTP API with its actors, ready for the explorer. Serve it with `serveKubernetes`. */
export function kubernetesApiPort(kubernetes: SimulatedKubernetes): PortPlan<KubernetesApi> {
  const { server, unpaced } = backstageOf(kubernetes)
  const port = apiOf(server, unpaced)
  return {
    port,
    writes: (method, [request]) => method === "write" && lands(request as ApiRequest),
    describe: (_method, [request]) => describe(request as ApiRequest),
    stale: { cachedRead: (request) => apiOf(server, unpaced, true).cachedRead(request) },
    partial: { read: (request) => Effect.map(port.read(request), (reply) => ({ ...reply, cutShort: true })) },
    deaf: { watch: (request, _onEvent, signal) => deafened((onEvent) => port.watch(request, onEvent, signal)) },
    actors: kubernetes.actors
  }
}
