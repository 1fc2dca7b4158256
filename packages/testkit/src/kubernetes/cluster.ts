import { asLive, type Kind, type KubeObject, type Live, type ObjectRef, type Preconditions } from "@volguard/core"
import { PortError, type Cluster, type Query, type WriteOptions } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import { ApiError, toPortError } from "./api/api-error.js"
import { evict } from "./api/eviction.js"
import { applyMergePatch, copyJson } from "./api/json.js"
import { matcherOf, openWatch } from "./api/queries.js"
import { refOf, type ApiServer } from "./api/server.js"

/** A request that a client has made of the simulated cluster. */
export interface ClusterRequest {
  readonly verb: keyof Cluster
  readonly kind: Kind
  readonly namespace?: string
  readonly name?: string
  /** False for a read, a watch and a dry run. */
  readonly isWrite: boolean
}

/** What happens around each request. */
export interface Surroundings {
  /** May fail the request. */
  before(request: ClusterRequest): PortError | undefined
  afterWrite(): void
}

export const liveCopy = (object: KubeObject): Live<KubeObject> => asLive(copyJson(object))

/** Turns the API server's refusals into the port's errors. Anything else thrown is a defect. */
export function answering<A>(answer: () => A): Effect.Effect<A, PortError> {
  try {
    return Effect.succeed(answer())
  } catch (error) {
    if (error instanceof ApiError) return Effect.fail(toPortError(error))
    throw error
  }
}

export const droppedWatch = (): PortError =>
  new PortError({ reason: "Unavailable", message: "The watch's connection to the simulated cluster has dropped." })

const invalidCall = (message: string): PortError => new PortError({ reason: "Invalid", code: "InvalidCall", message })

/** The calls that the real adapter will not send, since the server would read them as something else. */
function malformed(request: ClusterRequest, onlyIf: Preconditions | undefined): PortError | undefined {
  const { verb, kind, name, namespace } = request
  const ofMany = verb === "list" || verb === "watch"
  if (!ofMany && verb !== "create" && !name) return invalidCall(`A ${kind.kind} needs a name.`)
  if (!ofMany && kind.namespaced && !namespace) return invalidCall(`A ${kind.kind} needs a namespace.`)
  if (!kind.namespaced && namespace !== undefined) return invalidCall(`A ${kind.kind} is in no namespace.`)
  const unconditional = onlyIf && (!onlyIf.uid || /^0*$/.test(onlyIf.resourceVersion ?? "absent"))
  return unconditional ? invalidCall("A write needs the UID and resourceVersion of a stored object.") : undefined
}

export function clusterOf(server: ApiServer, around: Surroundings): Cluster {
  const serve = <A>(
    verb: keyof Cluster,
    { kind, namespace, name }: ObjectRef | Query,
    isWrite: boolean,
    answer: () => A,
    onlyIf?: Preconditions
  ): Effect.Effect<A, PortError> =>
    Effect.suspend(() => {
      const request = { verb, kind, namespace, name, isWrite }
      const refusal = malformed(request, onlyIf) ?? around.before(request)
      const answered = refusal ? Effect.fail(refusal) : answering(answer)
      if (isWrite) around.afterWrite()
      return answered
    })
  const lands = (options: WriteOptions | undefined): boolean => options?.dryRun !== true

  return {
    get: (ref) =>
      serve("get", ref, false, () => {
        const object = server.get(ref)
        return object && liveCopy(object)
      }),
    list: (query) =>
      serve("list", query, false, () => ({
        items: server.tables.list(server.resolve(query.kind).kind).filter(matcherOf(query)).map(liveCopy),
        resourceVersion: String(server.tables.revision)
      })),
    create: (kind, manifest, options) =>
      serve("create", refOf(kind, manifest), lands(options), () => liveCopy(server.create(kind, manifest, options))),
    replace: (kind, object, options) =>
      serve("replace", refOf(kind, object), lands(options), () => liveCopy(server.replace(kind, object, options)), {
        uid: object.metadata.uid,
        resourceVersion: object.metadata.resourceVersion ?? ""
      }),
    patch: (ref, mergePatch, onlyIf, options) =>
      serve(
        "patch",
        ref,
        lands(options),
        () => {
          server.existing(ref, onlyIf)
          return liveCopy(server.patch(ref, (object) => applyMergePatch(object, mergePatch), options))
        },
        onlyIf
      ),
    delete: (ref, onlyIf, options) =>
      serve("delete", ref, true, () => void server.delete(ref, onlyIf, options), onlyIf),
    evict: (ref, onlyIf) => serve("evict", ref, true, () => evict(server, ref, onlyIf), onlyIf),
    watch: (query, resourceVersion, onEvent) =>
      Effect.async<void, PortError>((resume) => {
        const { kind, namespace, name } = query
        const refusal = around.before({ verb: "watch", kind, namespace, name, isWrite: false })
        if (refusal) return resume(Effect.fail(refusal))
        try {
          return Effect.sync(
            openWatch(
              server,
              query,
              resourceVersion,
              ({ type, object }) => onEvent({ type, object: copyJson(object) }),
              (dropped) => resume(dropped ? Effect.fail(droppedWatch()) : Effect.void)
            )
          )
        } catch (error) {
          return resume(error instanceof ApiError ? Effect.fail(toPortError(error)) : Effect.die(error))
        }
      })
  }
}
