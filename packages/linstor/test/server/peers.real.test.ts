import { spawn } from "node:child_process"
import { closeSync, openSync, readFileSync, writeSync } from "node:fs"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { repoRoot } from "../../../../test/support/bundle.js"
import { startLinstorServer } from "../../../../test/support/linstor-server.js"
import { tool } from "../../../../test/support/tools.js"

interface Volume {
  readonly sizesKiB: readonly number[]
  readonly props: Record<string, string>
  readonly group: string
  readonly path: string
}

interface PeerAnswer {
  readonly volume: Volume | null
  readonly refusal: { readonly code?: number; readonly message: string } | null
}

const PEERS = {
  golinstor: (url: string) => spawn(tool("bin/golinstor-peer"), [url], { stdio: ["pipe", "pipe", "inherit"] }),
  "python-linstor": (url: string) =>
    spawn("python3", [join(repoRoot, "interop/python-linstor/peer.py"), url], {
      env: { ...process.env, PYTHONPATH: tool("python-linstor") },
      stdio: ["pipe", "pipe", "inherit"]
    })
}

describe.each(Object.entries(PEERS))("%s on our server", (_name, start) => {
  let ask: (action: string, fields: object) => Promise<PeerAnswer>
  let stop: () => Promise<void>

  beforeAll(async () => {
    const server = await startLinstorServer()
    const peer = start(server.url)
    const lines = createInterface({ input: peer.stdout })[Symbol.asyncIterator]()
    ask = async (action, fields) => {
      peer.stdin.write(`${JSON.stringify({ action, ...fields })}\n`)
      const line = await lines.next()
      return line.done ? expect.fail(`The peer could not read the answer to ${action}.`) : JSON.parse(line.value)
    }
    stop = () => (peer.kill(), server.close())
  })
  afterAll(() => stop())

  const must = async (action: string, fields: object): Promise<void> =>
    expect((await ask(action, fields)).refusal, action).toBeNull()
  const refusalOf = async (action: string, fields: object) => (await ask(action, fields)).refusal
  const show = async (name: string): Promise<Volume> =>
    (await ask("show", { name })).volume ?? expect.fail(`No ${name}.`)
  const textOf = async (name: string): Promise<string> =>
    readFileSync((await show(name)).path, "latin1").replaceAll("\0", "")
  async function write(name: string, text: string): Promise<void> {
    const fd = openSync((await show(name)).path, "r+")
    writeSync(fd, text, 4096)
    closeSync(fd)
  }
  const layers = ["STORAGE"]

  it("creates, snapshots, clones, restores, resizes and deletes", async () => {
    await must("createGroup", { name: "fast" })
    await must("create", { name: "db", sizeKiB: 4096, layers, set: { "Aux/team": "a", "Aux/old": "x" } })
    await write("db", "monday")
    await must("snapshot", { name: "db", snapshot: "nightly" })
    await write("db", "friday")

    const clone = { name: "db", target: "copy", layers, group: "fast", set: { "Aux/new": "y" }, unset: ["Aux/old"] }
    await must("clone", clone)
    await must("clone", clone)
    await must("restore", { name: "db", snapshot: "nightly", target: "staging", layers })
    await must("resize", { name: "staging", sizeKiB: 8192 })

    const copy = await show("copy")
    expect(copy).toMatchObject({ sizesKiB: [4096], group: "fast", props: { "Aux/team": "a", "Aux/new": "y" } })
    expect(copy.props).not.toHaveProperty(["Aux/old"])
    expect(await show("staging")).toMatchObject({ sizesKiB: [8192] })
    expect([await textOf("copy"), await textOf("staging")]).toEqual(["friday", "monday"])

    await must("deleteSnapshot", { name: "db", snapshot: "nightly" })
    for (const name of ["db", "copy", "staging"]) {
      await must("delete", { name })
      expect(await refusalOf("show", { name })).toEqual({ message: "404 Not Found" })
    }
  })

  it("reads our refusals, with LINSTOR's numbers", async () => {
    for (const name of ["source", "taken"]) await must("create", { name, sizeKiB: 4096, layers })
    await must("snapshot", { name: "source", snapshot: "kept" })
    const refusals = [
      ["clone", { name: "source", target: "taken" }, 501, "already exists"],
      ["clone", { name: "source", target: "other", layers: ["DRBD", "STORAGE"] }, 225, "adding DRBD"],
      ["clone", { name: "source", target: "other", externalName: "x" }, 234, "external_name"],
      ["clone", { name: "source", target: "9lives" }, 202, "9lives"],
      ["create", { name: "taken", sizeKiB: 4096 }, 501, "already exists"],
      ["restore", { name: "source", snapshot: "kept", target: "mirrored" }, 225, "adding DRBD"],
      ["resize", { name: "source", sizeKiB: 1024 }, 206, "would lose data"],
      ["snapshot", { name: "source", snapshot: "kept" }, 514, "already exists"],
      ["delete", { name: "source" }, 514, '"kept"']
    ] as const
    for (const [action, fields, code, text] of refusals) {
      expect(await refusalOf(action, fields), text).toEqual({ code, message: expect.stringContaining(text) })
    }
    expect(await refusalOf("clone", { name: "absent", target: "other" })).toMatchObject({
      message: expect.stringMatching(/404 Not Found|no volume "absent"/)
    })
  })

  it("needs the passphrase for LUKS, and then creates and clones with it", async () => {
    const secret = { name: "secret", sizeKiB: 4096, layers: ["LUKS", "STORAGE"] }
    expect(await refusalOf("create", secret)).toMatchObject({ code: 312 })
    await must("createPassphrase", { passphrase: "open sesame" })
    expect(await refusalOf("enterPassphrase", { passphrase: "guess" })).toMatchObject({ code: 216 })
    await must("enterPassphrase", { passphrase: "open sesame" })
    await must("create", secret)
    await must("clone", { name: "secret", target: "secret-copy" })
    expect(await refusalOf("clone", { name: "secret", target: "plain", layers })).toMatchObject({ code: 225 })
  })
})
