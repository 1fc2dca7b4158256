import { execFile, spawn } from "node:child_process"
import { createHash, randomBytes } from "node:crypto"
import { once } from "node:events"
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { connect, createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pipeline } from "node:stream"
import { promisify } from "node:util"
import { volumeStatus, type Definition } from "@volguard/core"
import { readMarker } from "@volguard/core/internal"
import { exportVolume, listLeftovers } from "@volguard/runtime"
import { call, promised, run } from "@volguard/runtime/promise"
import { expect, it, onTestFinished, vi } from "vitest"
import { openTestStore, SERVER_NODE, spawnLinstorServer } from "../../../../test/support/linstor-server.js"
import { tool } from "../../../../test/support/tools.js"

const exec = promisify(execFile)
const MIB = 2 ** 20

/** The unmodified driver on `volguard serve`. With no service account in its environment, it looks for no cluster. */
async function startDriver() {
  const directory = mkdtempSync(join(tmpdir(), "volguard-csi-"))
  const [storeDirectory, socket] = [join(directory, "store"), join(directory, "csi.sock")]
  let server = await spawnLinstorServer(storeDirectory)
  const flags = { "linstor-endpoint": server.url, "csi-endpoint": `unix://${socket}`, node: SERVER_NODE }
  const driver = spawn(
    tool("bin/linstor-csi"),
    Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
    {
      env: {},
      stdio: "ignore"
    }
  )
  const driverEnded = once(driver, "close")
  const opened = openTestStore(storeDirectory)
  onTestFinished(async () => {
    driver.kill("SIGKILL")
    await Promise.all([driverEnded, server.stop(), opened.close()])
    rmSync(directory, { recursive: true, force: true })
  })
  return {
    directory,
    socket,
    local: opened.store,
    store: promised(opened.store),
    csi: async (method: string, request: object) =>
      JSON.parse((await exec(tool("bin/csi-call"), [socket, method, JSON.stringify(request)])).stdout),
    kill: () => server.stop("SIGKILL"),
    async restart() {
      server = await spawnLinstorServer(storeDirectory, { listen: new URL(server.url).host })
    }
  }
}

/**
 * A way to the driver that is slow to open. csi-sanity waits for its connection's state to change, and so times out
 * after a minute if that is ready before it first looks.
 */
async function slowToOpen(socket: string): Promise<string> {
  const relay = createServer((client) => {
    client.on("error", () => client.destroy())
    setTimeout(() => pipeline(client, connect(socket), client, () => client.destroy()), 500)
  })
  const path = `${socket}.relay`
  await once(relay.listen(path), "listening")
  onTestFinished(() => void relay.close())
  return path
}

interface SpecReport {
  readonly ContainerHierarchyTexts: readonly string[] | null
  readonly LeafNodeText: string
  readonly State: string
  readonly Failure?: { readonly Message: string }
}

/** Runs the specs that match `focus`, and gives each one's title, state and reason. */
async function runSanity(focus: RegExp, parameters: Record<string, string> = {}) {
  const { directory, socket, store } = await startDriver()
  await vi.waitUntil(() => existsSync(socket), { timeout: 60_000 })
  const [report, parametersFile] = [join(directory, "report.json"), join(directory, "parameters.yaml")]
  writeFileSync(parametersFile, JSON.stringify(parameters))
  const flags = {
    "csi.endpoint": `unix://${await slowToOpen(socket)}`,
    "csi.mountdir": join(directory, "mount"),
    "csi.stagingdir": join(directory, "staging"),
    "csi.testvolumesize": 16 * MIB,
    "csi.testvolumeexpandsize": 32 * MIB,
    "csi.testvolumeparameters": parametersFile,
    "ginkgo.focus": focus.source,
    "ginkgo.seed": 1,
    "ginkgo.json-report": report
  }
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`)
  // It exits with 1 if a spec fails, and the report says which.
  await exec(tool("bin/linstor-csi-sanity"), args, { cwd: directory, maxBuffer: 64 * MIB }).catch(() => undefined)
  expect([await store.listDefinitions({}), await store.listSnapshots({})]).toEqual([[], []])

  const [{ SpecReports: reports }] = JSON.parse(readFileSync(report, "utf8")) as [{ SpecReports: SpecReport[] }]
  return reports
    .map(({ ContainerHierarchyTexts: containers, LeafNodeText, State, Failure }) => ({
      title: [...(containers ?? []), LeafNodeText].join(" "),
      state: State,
      reason: Failure?.Message ?? LeafNodeText
    }))
    .filter(({ title }) => focus.test(title))
}

it("passes csi-sanity's identity and controller specs on DRBD,STORAGE, but for two that need a DRBD device", async () => {
  const specs = await runSanity(/Identity Service|\[Controller Server\]/)
  const inState = (...states: string[]) => specs.filter(({ state }) => states.includes(state))
  const noDevice = {
    title: expect.stringContaining("volume lifecycle"),
    reason: expect.stringContaining("device path")
  }
  expect(inState("failed", "panicked", "timedout")).toMatchObject([noDevice, noDevice])
  // csi-sanity leaves a spec out when the driver does not offer the capability, and says which.
  expect(
    inState("skipped", "pending")
      .map(({ reason }) => reason)
      .sort()
  ).toMatchInlineSnapshot(`
    [
      "ControllerModifyVolume not supported",
      "ControllerModifyVolume not supported",
      "ControllerModifyVolume not supported",
      "ControllerModifyVolume not supported",
      "ControllerModifyVolume not supported",
      "ControllerModifyVolume not supported",
      "ControllerPublishVolume.readonly field not supported",
      "Modify Volume not supported",
      "Modify volume not supported",
      "pagination should detect volumes added between pages and accept tokens when the last volume from a page is deleted",
      "testnodevolumeattachlimit not enabled",
    ]
  `)
  expect([inState("passed").length, specs.length]).toMatchInlineSnapshot(`
    [
      50,
      63,
    ]
  `)
})

it("passes those two on STORAGE", async () => {
  const specs = await runSanity(/volume lifecycle/, { layerList: "STORAGE" })
  expect(specs.map(({ state, reason }) => (state === "passed" ? state : reason))).toEqual(["passed", "passed"])
})

const DATA_BYTES = 96 * MIB
const MAX_TRIES = 5

const volumeRequest = (name: string, bytes: number, source?: object) => ({
  name,
  capacityRange: { requiredBytes: bytes },
  volumeCapabilities: [{ block: {}, accessMode: { mode: "SINGLE_NODE_WRITER" } }],
  volumeContentSource: source
})

const digestOf = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex")

it.each(["volume", "snapshot"])("finishes CreateVolume from a %s after our server is killed midway", async (from) => {
  const { directory, local, store, csi, kill, restart } = await startDriver()
  const get = async (name: string): Promise<Definition> =>
    (await store.getDefinition(name)) ?? expect.fail(`No ${name}.`)
  await csi("CreateVolume", volumeRequest("pvc-source", DATA_BYTES))
  const data = randomBytes(DATA_BYTES)
  // DRBD keeps its metadata at the end, so the payload starts at the backing file's first byte.
  const backing = (await get("pvc-source")).volumes[0]?.path ?? ""
  writeFileSync(backing, data, { flag: "r+" })
  let source: object = { volume: { volumeId: "pvc-source" } }
  if (from === "snapshot") {
    const { snapshot } = await csi("CreateSnapshot", { name: "nightly", sourceVolumeId: "pvc-source" })
    source = { snapshot: { snapshotId: snapshot.snapshotId } }
    writeFileSync(backing, "written after the snapshot", { flag: "r+" })
  }

  const isMovingBytes = async (name: string): Promise<boolean> =>
    from === "volume"
      ? (await store.listSnapshots({})).some(({ state }) => state === "pending")
      : (await store.getDefinition(name))?.data === "filling"

  /** A busy machine can let the copy finish before the signal lands. That try proves nothing, so another is made. */
  async function killMidway(): Promise<ReturnType<typeof volumeRequest>> {
    for (let tries = 1; tries <= MAX_TRIES; tries++) {
      const request = volumeRequest(`pvc-copy-${tries}`, DATA_BYTES + 32 * MIB, source)
      let failed: boolean | undefined
      const first = csi("CreateVolume", request).then(
        () => (failed = false),
        () => (failed = true)
      )
      await vi.waitUntil(async () => failed !== undefined || (await isMovingBytes(request.name)), {
        timeout: 300_000,
        interval: 5
      })
      await kill()
      await first
      const left = await get(request.name)
      await restart()
      if (failed && readMarker(left)?.stage === "started" && left.data === "none") return request
    }
    return expect.fail(`The kill came too late ${MAX_TRIES} times.`)
  }

  const request = await killMidway()
  const { id } = await get(request.name)
  const { volume } = await csi("CreateVolume", request)
  expect(volume).toMatchObject({ volumeId: request.name, capacityBytes: String(DATA_BYTES + 32 * MIB) })

  const copy = await get(request.name)
  expect(copy).toMatchObject({
    id,
    layers: ["DRBD", "STORAGE"],
    volumes: [{ sizeBytes: BigInt(DATA_BYTES + 32 * MIB) }]
  })
  expect(volumeStatus(copy)).toBe("ready")
  const path = join(directory, "export.img")
  expect(await run(exportVolume({ name: request.name, path }), { store: local })).toMatchObject({ outcome: "done" })
  expect(digestOf(readFileSync(path).subarray(0, DATA_BYTES))).toBe(digestOf(data))
  expect(await call(listLeftovers({}), { store: local })).toEqual([])
})

it("gives a claim the filesystem that the driver asks for, and says that it is one node", async () => {
  const { local, directory, store, csi } = await startDriver()
  const volumeCapabilities = [{ mount: { fsType: "ext4" }, accessMode: { mode: "SINGLE_NODE_WRITER" } }]
  const request = { ...volumeRequest("pvc-files", 16 * MIB), volumeCapabilities }
  await expect(csi("CreateVolume", { ...request, parameters: { placementCount: "2" } })).rejects.toThrow(/is one node/)
  expect(await store.listDefinitions({})).toEqual([])

  await csi("CreateVolume", request)
  const path = join(directory, "export.img")
  await run(exportVolume({ name: "pvc-files", path }), { store: local })
  expect((await exec("blkid", ["-p", "-s", "TYPE", "-o", "value", path])).stdout).toBe("ext4\n")
})
