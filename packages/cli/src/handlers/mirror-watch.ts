import { createHash } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { done, InvalidInputError, type StepReport } from "@volguard/core"
import { isDnsLabel, quoted, toOutcome } from "@volguard/core/internal"
import type { Cluster, MirrorEvent, MirrorRequest } from "@volguard/runtime"
import { judgeClusters } from "@volguard/runtime/internal"
import { startMirrorController, type RunningMirror } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import type { Invocation } from "../shell/invocation.js"

export interface WatchFlags {
  readonly deleteWindow?: number
  readonly listen?: string
  readonly lease?: string
  readonly leaseDuration?: number
  readonly leaderElection: boolean
  readonly events: boolean
}

const MAX_KEPT_STEPS = 1000
/** An outage at the start is the controller's to ride out. */
const FIRST_LOOK_MS = 5000

const leaseNameOf = (owner: string): string =>
  `volguard-mirror-${isDnsLabel(owner) ? owner : createHash("sha256").update(owner).digest("hex").slice(0, 16)}`

function lineOf(event: MirrorEvent): string {
  if (event.type === "Step") return `- ${event.step.description}`
  if (event.type === "Problem") return `${event.code}: ${event.message}${event.remedy ? ` ${event.remedy}` : ""}`
  return event.type === "Leading" ? "Leading." : "Standing by."
}

function answer(path: string | undefined, mirror: RunningMirror | undefined): readonly [number, string] {
  switch (path) {
    case "/healthz":
      return [200, "ok\n"]
    case "/readyz": {
      const status = mirror?.status()
      const ready = status?.ready && (!status.leading || status.guests.every(({ connected }) => connected))
      return ready ? [200, "ok\n"] : [503, "not ready\n"]
    }
    case "/metrics":
      return [200, mirror?.metrics() ?? ""]
    default:
      return [404, "There are /healthz, /readyz and /metrics.\n"]
  }
}

async function serveEndpoints(
  invocation: Invocation,
  listen: string,
  mirror: () => RunningMirror | undefined
): Promise<void> {
  const cannotListen = (cause: string | undefined): InvalidInputError =>
    new InvalidInputError(
      "CannotListen",
      `Cannot listen on ${quoted(listen)}: ${cause}.`,
      "Give a free HOST:PORT, such as 0.0.0.0:8080."
    )
  const [, host, port] = /^(?:\[(.+)\]|([^:]+)):(\d{1,5})$/.exec(listen)?.filter((part) => part !== undefined) ?? []
  if (host === undefined || Number(port) > 65_535) throw cannotListen("it is not HOST:PORT")
  const server = createServer((request, response) => {
    const [status, body] = answer(request.url?.split("?")[0], mirror())
    response.writeHead(status, { "content-type": "text/plain; version=0.0.4; charset=utf-8" }).end(body)
  })
  await once(server.listen(Number(port), host), "listening").catch(({ code }: NodeJS.ErrnoException) => {
    throw cannotListen(code)
  })
  invocation.use({ close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()) })
  invocation.note(
    `Health and metrics at http://${listen.replace(/\d+$/, String((server.address() as AddressInfo).port))}`
  )
}

export async function watchMirror(
  invocation: Invocation,
  request: MirrorRequest,
  { cluster, namespace }: { readonly cluster: Cluster; readonly namespace: string },
  flags: WatchFlags
): Promise<void> {
  const running: { mirror?: RunningMirror } = {}
  await serveEndpoints(invocation, flags.listen ?? "127.0.0.1:0", () => running.mirror)
  // Looked at first, so that not even the Lease is written to a host that was named as the guest.
  const firstLook = judgeClusters(request.host, cluster).pipe(
    Effect.timeout(FIRST_LOOK_MS),
    Effect.orElseSucceed(() => undefined)
  )
  const refusal = await invocation.call(firstLook, {})
  if (refusal) return invocation.finish(toOutcome(refusal, [], 0))

  const steps: StepReport[] = []
  const lease = {
    cluster,
    namespace,
    name: flags.lease ?? leaseNameOf(request.owner),
    leaseDurationMs: flags.leaseDuration
  }
  const mirror = (running.mirror = startMirrorController({
    ...request,
    deleteWindowMs: flags.deleteWindow,
    leaderElection: flags.leaderElection ? lease : undefined,
    recordEvents: flags.events,
    onEvent(event) {
      if (event.type === "Step" && steps.push(event.step) > MAX_KEPT_STEPS) steps.shift()
      invocation.note(`${new Date().toISOString()} ${lineOf(event)}`)
    }
  }))
  mirror.addGuest({ name: "guest", cluster })
  if (!invocation.signal.aborted) await once(invocation.signal, "abort")
  await mirror.stop()
  invocation.finish(toOutcome(done("MirrorStopped", "The mirror has stopped."), steps, 0))
}
