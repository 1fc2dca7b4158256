// The mirror between two real API servers, under exactly the roles in deploy/rbac.
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { kinds } from "@volguard/core"
import { connectCluster, type ConnectedCluster } from "@volguard/kubernetes"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import { promised } from "@volguard/runtime/promise"
import { afterAll, beforeAll, describe, expect } from "vitest"
import { cliJson, cliScript, startCli } from "../support/cli.js"
import { startControlPlane, type ControlPlane } from "../support/control-plane.js"
import { describeRules } from "./behaviour.js"
import { eventually, MARKER, stagedTest, type Pair, type Stage } from "./stage.js"
import { describeWatching } from "./watching.js"

interface Server {
  readonly plane: ControlPlane
  readonly kubeconfig: string
  readonly mirror: ConnectedCluster
}

const planes: ControlPlane[] = []
let host: Server
let guest: Server

async function startServer(side: string): Promise<Server> {
  const plane = await startControlPlane({ apiOnly: true })
  planes.push(plane)
  const kubeconfig = await plane.kubeconfigFor(`deploy/rbac/mirror-${side}.yaml`)
  return { plane, kubeconfig, mirror: connectCluster({ kubeConfig: readKubeconfig({ path: kubeconfig }) }) }
}

beforeAll(async () => {
  cliScript()
  ;[host, guest] = await Promise.all([startServer("host"), startServer("guest")])
})

afterAll(async () => {
  await Promise.all([host?.mirror.close(), guest?.mirror.close()])
  await Promise.all(planes.map((plane) => plane.stop()))
})

const pair = (): Pair => ({
  host: { admin: host.plane.admin, mirror: host.mirror },
  guest: { admin: guest.plane.admin, mirror: guest.mirror }
})
const it = stagedTest(pair)

describeRules(pair, "pass")
describeRules(pair, "watchOnce")
describeWatching(pair)

const argsOf = ({ owner, selector }: Stage, from = host.kubeconfig): string[] => [
  ...["mirror", "--from-kubeconfig", from, "--kubeconfig", guest.kubeconfig],
  ...["--owner", owner, "-l", selector]
]

describe.concurrent("volguard mirror", () => {
  it("plans, exits 3 for one conflict while syncing the rest, and adopts", async ({ stage }) => {
    await Promise.all([stage.host.add("fast"), stage.host.add("shared"), stage.guest.add("shared")])
    const transform = join(guest.plane.dir, `${stage.owner}.mjs`)
    writeFileSync(transform, "export default (draft) => { draft.metadata.labels.via = 'transform' }")
    const args = [...argsOf(stage), "--transform", transform]

    expect(await cliJson([...args, "--adopt", "--dry-run"])).toMatchObject({ status: 0, json: { outcome: "planned" } })
    expect(await stage.guest.names()).toEqual(["shared"])
    expect(await cliJson(args)).toMatchObject({ status: 3, json: { code: "Unmarked", steps: [{ action: "Create" }] } })
    expect(await cliJson([...args, "--adopt"])).toMatchObject({ status: 0, json: { steps: [{ action: "Adopt" }] } })
    expect((await stage.guest.get("shared"))?.metadata).toMatchObject({
      labels: { via: "transform" },
      annotations: { [MARKER]: stage.owner }
    })
  })

  it("deletes nothing when the host forbids the list, and refuses a host that is the guest", async ({ stage }) => {
    await stage.host.add("fast")
    await stage.pass()
    await stage.host.remove("fast")
    const withoutList = join(host.plane.dir, "without-list.yaml")
    const role = readFileSync("deploy/rbac/mirror-host.yaml", "utf8")
    writeFileSync(
      withoutList,
      role.replaceAll("volguard-mirror-host", "without-list").replace("[get, list, watch]", "[get]")
    )

    const forbidden = await cliJson(argsOf(stage, await host.plane.kubeconfigFor(withoutList)))
    expect(forbidden).toMatchObject({
      status: 3,
      json: { code: "Forbidden", message: expect.stringMatching(/^In the host: Cannot list/) }
    })
    expect(await cliJson([...argsOf(stage, guest.kubeconfig), "--watch"])).toMatchObject({
      status: 3,
      json: { code: "HostIsGuest" }
    })
    expect(await stage.guest.names()).toEqual(["fast"])
    expect((await cliJson(argsOf(stage))).status).toBe(0)
    expect(await stage.guest.names()).toEqual([])
  })

  it("hands over to a standby when the leader is killed, and gives the Lease up on SIGTERM", async ({
    stage,
    onTestFinished
  }) => {
    const start = () => {
      const process = startCli([...argsOf(stage), "--watch", "--lease-duration", "8s", "-o", "json"])
      onTestFinished(() => void process.child.kill("SIGKILL"))
      let log = ""
      process.child.stderr.on("data", (text: string) => (log += text))
      const fetchText = async (path: string) => {
        const response = await fetch(`${/http:\S+/.exec(log)?.[0]}${path}`)
        return `${response.status} ${await response.text()}`
      }
      return { ...process, fetchText, says: (text: string) => eventually(() => expect(log).toContain(text)) }
    }
    const admin = promised(guest.plane.admin)
    const leader = start()
    await leader.says("Leading.")
    const standby = start()
    await standby.says("Standing by.")
    await stage.host.add("first")
    await eventually(async () =>
      expect(await leader.fetchText("/metrics")).toContain('writes_total{guest="guest",action="Create"} 1')
    )
    await eventually(async () => {
      const { items } = await admin.list({ kind: kinds.Event, namespace: "default" })
      expect(items).toContainEqual(
        expect.objectContaining({
          reason: "Create",
          involvedObject: expect.objectContaining({ name: stage.guest.nameOf("first") })
        })
      )
    })
    for (const each of [leader, standby])
      await eventually(async () => expect(await each.fetchText("/readyz")).toBe("200 ok\n"))
    expect(await standby.fetchText("/healthz")).toBe("200 ok\n")
    expect(await standby.fetchText("/metrics")).toContain("volguard_mirror_leading 0\n")

    leader.child.kill("SIGKILL")
    await leader.ended
    await Promise.all([stage.host.remove("first"), stage.host.add("second")])
    await eventually(async () => expect(await stage.guest.names()).toEqual(["second"]))

    standby.child.kill("SIGTERM")
    const { status, stdout } = await standby.ended
    expect([status, JSON.parse(stdout).code]).toEqual([0, "MirrorStopped"])
    const lease = await admin.get({ kind: kinds.Lease, namespace: "volguard", name: `volguard-mirror-${stage.owner}` })
    expect(lease?.spec).toMatchObject({ holderIdentity: "" })
  })
})

describe("outages", () => {
  it("deletes nothing while the host is down, and catches up after both servers restart mid-watch", async ({
    stage
  }) => {
    await Promise.all([stage.host.add("stays"), stage.host.add("goes")])
    const { outcome, mirror } = stage.watch()
    await eventually(() => expect(outcome()).toMatchObject({ outcome: "done", details: { inSync: 2 } }))

    await host.plane.stopApiServer()
    await eventually(() => expect([outcome()?.outcome, mirror.status().ready]).toEqual(["failed", false]))
    expect(await stage.pass()).toMatchObject({ outcome: "failed", code: "Unavailable" })
    expect(await stage.guest.names()).toEqual(["goes", "stays"])

    await Promise.all([host.plane.startApiServer(), guest.plane.restart()])
    await Promise.all([stage.host.remove("goes"), stage.host.add("comes")])
    await eventually(async () => expect(await stage.guest.names()).toEqual(["comes", "stays"]))
    await stage.guest.remove("stays")
    await eventually(async () => expect(await stage.guest.names()).toEqual(["comes", "stays"]))
  })
})
