import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { PortError, type Store, type StoreAdmin } from "@volguard/runtime"
import { keepCopies, messageOf } from "@volguard/runtime/internal"
import { promised, run } from "@volguard/runtime/promise"
import { Hono } from "hono"
import { accessCheck, type LinstorAccessOptions } from "./access.js"
import { checkAnnouncedLength, notImplemented, readBody } from "./body.js"
import type { Call, Routes } from "./call.js"
import { errorReply, isExpected, NotDone, responseOf } from "./replies.js"
import { controllerRoutes } from "./routes/controller.js"
import { copyRoutes } from "./routes/copies.js"
import { definitionRoutes } from "./routes/definitions.js"
import { groupRoutes } from "./routes/groups.js"
import { replicaRoutes } from "./routes/replicas.js"
import { snapshotRoutes } from "./routes/snapshots.js"

/** Options of {@link linstorHandler}. */
export interface LinstorHandlerOptions extends LinstorAccessOptions {
  readonly store: Store
  readonly storeAdmin: StoreAdmin
  /** Gets a line for what no answer shows: how a copy in the background ended, and unexpected errors. */
  readonly log?: (line: string) => void
}

/** LINSTOR's REST API, for any server that takes a `fetch` function. */
export interface LinstorHandler {
  /** Never rejects: every failure is an error envelope. */
  readonly fetch: (request: Request) => Promise<Response>
  /** Stops all work on the store, which is as safe as a crash. It leaves the store open. */
  close(): Promise<void>
}

/** How long a request sits out a wait before it is told to come back. */
const MAX_WAIT_MS = 30_000

/** LINSTOR's collections. What is missing beneath them must not read as 404, which clients take for "absent". */
const LINSTOR_PATHS =
  /^\/v1\/(resource-definitions|resource-groups|nodes|view|remotes|controller|encryption|actions|queries|schedules|files|events|storage-pool-definitions|physical-storage|error-reports|key-value-store)(\/|$)/

function noSuchRoute({ method, url }: Request): InvalidInputError {
  const { pathname } = new URL(url)
  const [route, remedy] = [quoted(`${method} ${pathname}`), "Use one of the routes that its documentation lists."]
  return LINSTOR_PATHS.test(pathname)
    ? notImplemented(`the route ${route}`, remedy)
    : new InvalidInputError("UnknownRoute", `There is no route ${route}.`, remedy)
}

const allRoutes = (): Routes => ({
  ...controllerRoutes(),
  ...groupRoutes(),
  ...definitionRoutes(),
  ...replicaRoutes(),
  ...snapshotRoutes(),
  ...copyRoutes()
})

/**
 * Offers a one-node store through LINSTOR's REST API. It at once carries on with the store's unfinished copies, and
 * keeps at them until it is closed.
 *
 * @throws `InvalidInputError` for a malformed token or host.
 */
export function linstorHandler(options: LinstorHandlerOptions): LinstorHandler {
  const { store, storeAdmin, log = () => undefined } = options
  const checkAccess = accessCheck(options)
  const keeper = keepCopies(store, log)
  const answering = new Set<AbortController>()
  const answers = new Set<Promise<unknown>>()
  let closed = false

  const failure = (error: unknown, request: Request): Response => {
    if (!isExpected(error)) log(`Unexpected error: ${error instanceof Error ? error.stack : messageOf(error)}`)
    return responseOf(errorReply(error, request))
  }
  const stopping = (): PortError =>
    new PortError({ reason: "Unavailable", code: "ServerStopping", message: "The server is stopping." })

  const app = new Hono<{ Bindings: { url: URL; signal: AbortSignal } }>({ strict: false })
  for (const [key, route] of Object.entries(allRoutes())) {
    const [method = "", path = ""] = key.split(" ")
    app.on(method, path, async ({ req, env: { url, signal } }) => {
      const call: Call = {
        query: url.searchParams,
        param: (name) => req.param(name) ?? "",
        body: (schema) => Promise.race([readBody(req.raw, schema), rejectionOn(signal)]),
        store: promised(store, { signal }),
        admin: promised(storeAdmin, { signal }),
        copies: promised(keeper, { signal }),
        async perform(operation) {
          const outcome = await run(operation, { store, storeAdmin, signal, maxWaitMs: MAX_WAIT_MS, retries: 2 })
          if (outcome.outcome !== "done") throw new NotDone(outcome)
          return outcome
        }
      }
      return responseOf(await route(call))
    })
  }
  app.notFound(({ req }) => failure(noSuchRoute(req.raw), req.raw))
  app.onError((error, { req }) => failure(error, req.raw))

  async function answer(request: Request): Promise<Response> {
    const stop = new AbortController()
    answering.add(stop)
    try {
      if (closed) throw stopping()
      const url = new URL(request.url)
      checkAccess(request, url)
      checkAnnouncedLength(request)
      return await app.fetch(request, { url, signal: stop.signal })
    } catch (error) {
      return failure(error, request)
    } finally {
      answering.delete(stop)
    }
  }

  return {
    fetch(request) {
      const response = answer(request).finally(() => answers.delete(response))
      answers.add(response)
      return response
    },
    async close() {
      closed = true
      for (const stop of answering) stop.abort(stopping())
      await Promise.all([...answers, keeper.close()])
    }
  }
}

const rejectionOn = (signal: AbortSignal): Promise<never> =>
  new Promise((_resolve, reject) => signal.addEventListener("abort", () => reject(signal.reason as Error)))
