import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import process from "node:process"
import type { CommandOptions, CommandResult } from "@volguard/block"
import { promised } from "@volguard/runtime/promise"
import { describe, expect, it, vi } from "vitest"
import { bundle } from "../../../test/support/bundle.js"
import { MIB, workbench } from "./fixture.js"
import { deviceOf, scriptedLayer } from "./scripted-layer.js"

const patiently = { timeout: 100_000 }

async function runNode(script: string, args: readonly string[], options?: CommandOptions): Promise<CommandResult> {
  let result: CommandResult | undefined
  const layer = scriptedLayer(async ({ run }) => (result = await run("node", ["-e", script, "--", ...args], options)))
  const devices = promised(workbench({ layers: [layer], searchPath: dirname(process.execPath) }).devices)
  await devices.tryLock("held")
  await devices.perform(deviceOf("held"), { _tag: "Initialise", index: 0, backingBytes: 4096n })
  await devices.perform(deviceOf("held"), { _tag: "Open", index: 1 })
  return result ?? expect.fail("the command did not run")
}

describe("commands", () => {
  it("pass arguments with no shell, and input verbatim", async () => {
    const echo = `console.log(JSON.stringify([process.argv[1], fs.readFileSync(0, "utf8")]))`
    const { stdout } = await runNode(echo, ["$(id) `id` ; *"], { input: "key\n" })
    expect(JSON.parse(stdout)).toEqual(["$(id) `id` ; *", "key\n"])
  })

  it("fail with the tool's status and words, and without their input", async () => {
    const error: unknown = await runNode(`console.error("no good"); process.exit(3)`, [], { input: "s3cret" }).catch(
      (cause: unknown) => cause
    )
    expect(error).toMatchObject({ code: "ToolFailed", status: 3, message: expect.stringContaining("no good") })
    expect(JSON.stringify(error)).not.toContain("s3cret")
  })

  it("are killed at their timeout", async () => {
    await expect(runNode("setInterval(() => {}, 1000)", [], { timeoutMs: 50 })).rejects.toMatchObject({
      code: "ToolTimedOut"
    })
  })

  it("outlive a killed parent unharmed, and keep the next runner out until they end", async () => {
    const { folder, directory, devices } = workbench()
    const [started, go, ended] = [join(folder, "started"), join(folder, "go"), join(folder, "ended")]
    const tool = `const [, started, go, ended] = process.argv
      fs.writeFileSync(started, "")
      setInterval(() => {
        if (!fs.existsSync(started)) process.exit()
        if (!fs.existsSync(go)) return
        fs.writeSync(1, "still talking")
        fs.writeFileSync(ended, "whole")
        process.exit()
      }, 20)`
    const args = [bundle("packages/block/test/child.ts"), directory, "tool", "node", "-e", tool, started, go, ended]
    const parent = spawn(process.execPath, args, { env: { PATH: dirname(process.execPath) }, stdio: "ignore" })
    await vi.waitUntil(() => existsSync(started), patiently)
    parent.kill("SIGKILL")
    await once(parent, "exit")

    expect(await promised(devices).tryLock("held")).toBe(false)
    writeFileSync(go, "")
    await vi.waitUntil(() => promised(devices).tryLock("held"), patiently)
    expect(readFileSync(ended, "utf8")).toBe("whole")
  })

  it.each([
    ["drbd-utils", { layers: ["DRBD", "STORAGE"] }],
    ["cryptsetup", { layers: ["LUKS", "STORAGE"], key: "key" }],
    ["xfsprogs", { layers: ["STORAGE"], filesystem: "xfs" }]
  ])("that are missing are refused before any write, naming %s", async (name, spec) => {
    const { manager, directory } = workbench({ searchPath: "/nonexistent" })
    await expect(manager.checkCreate({ sizeBytes: 400n * MIB, ...spec })).rejects.toMatchObject({
      code: "ToolMissing",
      remedy: expect.stringContaining(name)
    })
    expect(existsSync(directory)).toBe(false)
    await manager.create({ id: "plain", layers: ["STORAGE"], sizeBytes: MIB })
  })
})
