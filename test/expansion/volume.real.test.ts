import { execFileSync } from "node:child_process"
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { afterAll, expect, it } from "vitest"
import { cliJson } from "../support/cli.js"

const directory = mkdtempSync(join(tmpdir(), "volguard-expand-"))
afterAll(() => rmSync(directory, { recursive: true, force: true }))

const MI = 2 ** 20
const volguard = async (...args: string[]) =>
  (await cliJson(args, { cwd: directory, env: { VOLGUARD_STORE: "store", VOLGUARD_LUKS_ITERATIONS: "1000" } })).json

it.concurrent("grows ext4 with its volume", async () => {
  await volguard("volume", "create", "files", "--size", "32Mi", "--fs", "ext4")
  expect(await volguard("expand", "files", "--to", "96Mi")).toMatchObject({ code: "Expanded" })

  const { volumes } = await volguard("volume", "show", "files")
  const header = execFileSync("dumpe2fs", ["-h", volumes[0].path], { cwd: directory, encoding: "utf8", stdio: "pipe" })
  const field = (name: string): number => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(header)?.[1])
  expect(field("Block count") * field("Block size")).toBe(96 * MI)
})

it.concurrent(
  "gives an encrypted volume all the usable bytes asked for, with the header's 16Mi added once",
  async () => {
    writeFileSync(join(directory, "key"), "correct horse")
    const key = ["--key-file", "key"]
    await volguard("volume", "create", "secret", "--size", "4Mi", "--layers", "LUKS,STORAGE", ...key)
    expect(await volguard("expand", "secret", "--to", "8Mi", ...key)).toMatchObject({ code: "Expanded" })

    const { volumes } = await volguard("volume", "show", "secret")
    expect([volumes[0].sizeBytes, statSync(resolve(directory, volumes[0].path)).size]).toEqual([
      String(8 * MI),
      24 * MI
    ])
    execFileSync("cryptsetup", ["open", "--test-passphrase", ...key, volumes[0].path], { cwd: directory })
  }
)
