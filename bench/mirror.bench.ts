// Two real API servers. MIRROR_BENCH_SIZES=50,500 runs it small.
import { execFile } from "node:child_process"
import { join } from "node:path"
import process from "node:process"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { kinds } from "@volguard/core"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import { mirrorStorageClasses } from "@volguard/runtime"
import { promised, run, startMirrorController } from "@volguard/runtime/promise"
import { manifests } from "@volguard/testkit"
import { bundle } from "../test/support/bundle.js"
import { startControlPlane, type ControlPlane } from "../test/support/control-plane.js"
import { elapsedMs, logged, median, PLAIN_ENV, type Row } from "./measure.js"
import { sixteenAtATime } from "./mirror/side.js"

const kind = kinds.StorageClass
const CHANGES = 60
const SLOW_PEER_EVERY = 3

type Side = "product" | "bare" | "client-node"

interface Cost {
  readonly ms: number
  readonly grownMiB: number
}

interface Figures {
  readonly size: number
  readonly first: Record<Side, Cost>
  readonly settledMs: number
  readonly settledRequests: number
  readonly changeMs: number
}

async function empty({ admin, dir, kubeconfig }: ControlPlane): Promise<void> {
  const server = readKubeconfig({ path: kubeconfig }).getCurrentCluster()?.server
  // One request, where the port would need one for each class.
  await promisify(execFile)("curl", [
    ...["-fsS", "--noproxy", "*", "--cacert", join(dir, "tls.crt"), "-H", `@${join(dir, "auth-header")}`],
    ...["-o", "/dev/null", "-X", "DELETE", `${server}/apis/storage.k8s.io/v1/storageclasses`]
  ])
  if ((await promised(admin).list({ kind })).items.length > 0) throw new Error("The guest was not emptied.")
}

async function firstSyncs(
  host: ControlPlane,
  guest: ControlPlane,
  size: number,
  rounds: number
): Promise<Record<Side, Cost>> {
  const costs: Record<Side, Cost[]> = { product: [], bare: [], "client-node": [] }
  let marks = "{}"
  const measure = async (side: Side): Promise<Cost> => {
    await empty(guest)
    const script = bundle(`bench/mirror/${side}.ts`)
    const env = { ...PLAIN_ENV, MARKS: marks }
    const { stdout } = await promisify(execFile)(process.execPath, [script, host.kubeconfig, guest.kubeconfig], { env })
    const { items } = await promised(guest.admin).list({ kind })
    if (items.length !== size) throw new Error(`${side} made ${items.length} of ${size} classes.`)
    marks = JSON.stringify(items[0]?.metadata.annotations)
    return JSON.parse(stdout) as Cost
  }
  // The first run shows the peers what to write. So their copies are ours too, and the guest ends settled.
  for (let round = 0; round < rounds; round++) {
    const sides = ["product", "bare"] as const
    for (const side of round % 2 === 0 ? sides : sides.toReversed()) costs[side].push(await measure(side))
    if (round % SLOW_PEER_EVERY === 1) costs["client-node"].push(await measure("client-node"))
  }
  const typical = (side: Side): Cost => ({
    ms: median(costs[side].map(({ ms }) => ms)),
    grownMiB: median(costs[side].map(({ grownMiB }) => grownMiB))
  })
  return { product: typical("product"), bare: typical("bare"), "client-node": typical("client-node") }
}

/** From a write to the host until the controller's write to the guest has been answered. */
async function changeMs(host: ControlPlane, guest: ControlPlane, size: number): Promise<number> {
  let written = (): void => undefined
  const mirror = startMirrorController({
    host: host.admin,
    owner: "bench",
    onEvent: ({ type }) => type === "Step" && written()
  })
  try {
    mirror.addGuest({ name: "guest", cluster: guest.admin })
    while (mirror.status().guests[0]?.outcome.code === "Syncing") await sleep(100)
    const admin = promised(host.admin)
    const ref = { kind, name: "class-0" }
    const uid = (await admin.get(ref))?.metadata.uid ?? ""
    const times: number[] = []
    for (let change = 0; change < CHANGES; change++) {
      const mirrored = new Promise<void>((resolve) => (written = resolve))
      times.push(
        await elapsedMs(() =>
          Promise.all([admin.patch(ref, { metadata: { labels: { tier: `t${size}-${change}` } } }, { uid }), mirrored])
        )
      )
    }
    return median(times)
  } finally {
    await mirror.stop()
  }
}

async function figuresAt(
  host: ControlPlane,
  guest: ControlPlane,
  from: number,
  size: number,
  rounds: number
): Promise<Figures> {
  const fields = { parameters: { type: "ssd", replicas: "3" }, metadata: { labels: { tier: "fast" } } }
  const names = Array.from({ length: size - from }, (_, index) => `class-${from + index}`)
  await sixteenAtATime(names, (name) => promised(host.admin).create(kind, manifests.storageClass(name, fields)))
  const first = await firstSyncs(host, guest, size, rounds)

  const calls: string[] = []
  const operation = mirrorStorageClasses({ host: logged(host.admin, calls), owner: "bench" })
  const times: number[] = []
  for (let round = 0; round < 3; round++) {
    calls.length = 0
    times.push(await elapsedMs(() => run(operation, { cluster: logged(guest.admin, calls) })))
    if (calls.some((verb) => verb !== "get" && verb !== "list")) throw new Error("A settled pass has written.")
  }
  return {
    size,
    first,
    settledMs: median(times),
    settledRequests: calls.length,
    changeMs: await changeMs(host, guest, size)
  }
}

function rowsOf(small: Figures, large: Figures): Row[] {
  const firstSync = ({ size, first }: Figures): Row[] => {
    const row = { work: `Mirror: first sync of ${size} classes`, unit: "ms", productValue: first.product.ms }
    return [
      { ...row, peer: "bare keep-alive script", peerValue: first.bare.ms, atMost: 1.25 },
      { ...row, peer: "that script on client-node", peerValue: first["client-node"].ms, atMost: 0.2 }
    ]
  }
  const scaling = (work: string, unit: string, figure: (figures: Figures) => number, atMost: number): Row => ({
    work: `Mirror: ${work}, ${large.size} classes`,
    peer: `itself with ${small.size}`,
    unit,
    productValue: figure(large),
    peerValue: figure(small),
    atMost
  })
  const growth = large.size / small.size
  return [
    ...firstSync(small),
    ...firstSync(large),
    scaling("first sync", "ms", ({ first }) => first.product.ms, growth),
    scaling("memory gained in a first sync", "MiB", ({ first }) => first.product.grownMiB, growth),
    scaling("settled pass", "ms", ({ settledMs }) => settledMs, growth),
    scaling(
      "gets and lists of a settled pass, which writes nothing",
      "calls",
      ({ settledRequests }) => settledRequests,
      1
    ),
    scaling("one host change", "ms", ({ changeMs }) => changeMs, 1.5)
  ]
}

export default async function mirrorBench(): Promise<Row[]> {
  const [smallSize = 500, largeSize = 5000] = process.env.MIRROR_BENCH_SIZES?.split(",").map(Number) ?? []
  const options = { apiOnly: true, apiServerArgs: ["--delete-collection-workers=16"] }
  const [host, guest] = await Promise.all([startControlPlane(options), startControlPlane(options)])
  try {
    const small = await figuresAt(host, guest, 0, smallSize, 15)
    return rowsOf(small, await figuresAt(host, guest, smallSize, largeSize, 5))
  } finally {
    await Promise.all([host.stop(), guest.stop()])
  }
}
