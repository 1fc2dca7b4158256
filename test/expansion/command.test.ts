import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { simulateCsiDriver } from "@volguard/testkit"
import { afterAll, expect, it } from "vitest"
import { serveDriver } from "../../packages/csi/test/serve.js"
import { cliJson } from "../support/cli.js"

const directory = mkdtempSync(join(tmpdir(), "volguard-expand-"))
afterAll(() => rmSync(directory, { recursive: true, force: true }))

const volguard = (...args: string[]) => cliJson([...args, "--store", "store"], { cwd: directory })

it.concurrent(
  "carries what a CSI volume is owed from one process to the next, in the embedded store",
  async ({ onTestFinished }) => {
    const driver = simulateCsiDriver({ mode: "OFFLINE" })
    const disk = driver.addVolume("pool/disk", "1Gi")
    const { endpoint, requests, stop } = await serveDriver(driver)
    onTestFinished(stop)
    writeFileSync(join(directory, "secrets.json"), '\uFEFF{"password": "hunter2"}')
    const expand = (...flags: string[]) =>
      volguard("expand", "csi/pool/disk", "--to", "2Gi", "--endpoint", endpoint, ...flags)

    expect(await expand()).toMatchObject({ status: 2, json: { code: "InvalidVolumeState" } })
    // The deadline ends the wait for the node, and may come sooner on a busy machine.
    for (let seconds = 1; ; seconds *= 2) {
      const { status, json } = await expand(
        "--state",
        "created",
        "--secrets-file",
        "secrets.json",
        "--timeout",
        `${seconds}s`
      )
      expect(status).toBe(4)
      if (json.code === "VolumeNotOnNode") break
    }
    disk.state = "staged"
    expect(await expand("--staging-path", "/mnt/disk")).toMatchObject({ status: 0, json: { code: "Expanded" } })
    expect([disk.usableBytes, driver.violations]).toEqual([2n ** 31n, []])
    expect(requests.find(({ method }) => method === "ControllerExpandVolume")?.request.secrets).toEqual({
      password: "hunter2"
    })
  }
)

it.concurrent.each([
  [["deploy/x"], "InvalidTarget"],
  [["pvc/x", "--allow-downtime"], "FlagNotApplicable"],
  [["csi/x", "--endpoint", "csi.sock", "--secrets-file", "."], "InvalidSecrets"]
])("takes %j for bad usage", async (args, code) => {
  expect(await volguard("expand", ...args, "--to", "2Gi")).toMatchObject({ status: 2, json: { code } })
})
