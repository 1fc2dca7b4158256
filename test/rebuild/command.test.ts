import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { serveKubernetes } from "@volguard/testkit"
import { describe, expect, it, type TestContext } from "vitest"
import { BACKUP, contentOf, isRebuilt, rebuildWorld } from "../explore/rebuild/world.js"
import { cliJson } from "../support/cli.js"

async function served({ onTestFinished }: TestContext) {
  const world = rebuildWorld({ binding: "WaitForFirstConsumer" })
  const server = await serveKubernetes(world.k8s)
  const folder = mkdtempSync(join(tmpdir(), "volguard-rebuild-"))
  onTestFinished(() => server.close().finally(() => rmSync(folder, { recursive: true })))
  const kubeconfig = join(folder, "kubeconfig")
  writeFileSync(kubeconfig, server.kubeconfig)
  return { world, volguard: (line: string) => cliJson([...line.split(" "), "--kubeconfig", kubeconfig]) }
}

describe.concurrent("the command line", () => {
  it("plans a rebuild, asks for --yes, and carries every flag through", async (context) => {
    const { world, volguard } = await served(context)
    const uid = world.admin.claim("data-db-1")?.metadata.uid
    const line = `rebuild pod/db-1 --id r1 --from-snapshot data=nightly --node node-a --workload sts/db --claim-uid ${uid}`

    expect(await Promise.all([`${line} --dry-run`, line, `${line} -y --min-healthy 3`].map(volguard))).toMatchObject([
      { status: 0, json: { outcome: "planned" } },
      { status: 2, json: { code: "ConfirmationNeeded" } },
      { status: 3, json: { code: "TooFewHealthyPeers" } }
    ])
    expect(world.k8s.requests.filter(({ isWrite }) => isWrite)).toEqual([])

    expect(await volguard(`${line} -y`)).toMatchObject({ status: 0, json: { details: { claims: [{ oldUid: uid }] } } })
    expect([isRebuilt(world, BACKUP), world.admin.pod("db-1")?.spec.nodeName]).toEqual([true, "node-a"])
  })

  it("fills claims, and is still waiting at its deadline until a pod uses one", async (context) => {
    const { world, volguard } = await served(context)
    world.admin.create({
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      metadata: { name: "now" },
      provisioner: "csi.volguard.test"
    })
    expect(await volguard("restore volumesnapshot/nightly pvc/staging --class now --size 2Gi")).toMatchObject({
      status: 0
    })
    expect(contentOf(world, "staging")).toBe(BACKUP)
    expect(await volguard("clone pvc/staging pvc/later --class standard --timeout 3s")).toMatchObject({ status: 4 })
  })

  it("rejects bad usage before it reads anything", async (context) => {
    const { world, volguard } = await served(context)
    const lines = ["rebuild db-1 --id r1 --from-snapshot nightly", "clone pvc/a b", "clone pvc/a pvc/b --replicas 2"]
    expect(await Promise.all(lines.map(volguard))).toMatchObject([
      { status: 2, json: { code: "InvalidRebuildRequest" } },
      { status: 2, json: { code: "InvalidClaimFill" } },
      { status: 2, json: { code: "FlagNotApplicable" } }
    ])
    expect(world.k8s.requests).toEqual([])
  })
})
