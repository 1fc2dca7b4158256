import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Command } from "commander"
import { expect, it, onTestFinished } from "vitest"
import { cli, cliJson, startCli } from "../../../../test/support/cli.js"
import * as declarations from "../../src/commands/index.js"

function scratchStore() {
  const directory = mkdtempSync(join(tmpdir(), "volguard-shell-"))
  onTestFinished(() => rmSync(directory, { recursive: true }))
  return ["--store", directory]
}

/** A controller that takes requests and never answers. */
async function silentController() {
  const server = createServer()
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => server.close().closeAllConnections())
  return { store: ["--store", `http://127.0.0.1:${server.address().port}`], asked: once(server, "request") }
}

it("shows an example in the help of every command", () => {
  const program = new Command("volguard")
  for (const declare of Object.values(declarations)) declare(program)
  const leaves = (command) => (command.commands.length > 0 ? command.commands.flatMap(leaves) : [command])
  expect(leaves(program).length).toBeGreaterThan(15)
  for (const command of leaves(program)) {
    let help = ""
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp()
    expect(help).toMatch(new RegExp(`Examples?:\\n.*volguard .*${command.name()}`))
  }
})

it("suggests the command that was meant, and exits 2", async () => {
  const { status, stderr, json } = await cliJson(["clnoe", "a", "b"])
  expect(stderr).toContain("Did you mean clone?")
  expect([status, json.outcome, json.code]).toEqual([2, "refused", "BadUsage"])
})

it("deletes without a terminal only when told --yes", async () => {
  const store = scratchStore()
  await cli(["volume", "create", "db", "--size", "1Mi", ...store])
  expect(await cliJson(["volume", "delete", "db", ...store])).toMatchObject({
    status: 2,
    json: { code: "ConfirmationNeeded" }
  })
  expect(await cliJson(["volume", "delete", "db", "--yes", ...store])).toMatchObject({
    status: 0,
    json: { steps: [{}] }
  })
})

it("lists a store's leftovers, and wants an id of a store to clean up", async () => {
  const store = scratchStore()
  await cli(["volume", "create", "db", "--size", "1Mi", ...store])
  expect(await cliJson(["leftovers", ...store])).toMatchObject({ status: 0, json: [] })
  expect(await cliJson(["cleanup", "db", "--yes", ...store])).toMatchObject({
    status: 2,
    json: { code: "InvalidLeftoverId" }
  })
  expect(await cliJson(["cleanup", "volume/db", "--yes", ...store])).toMatchObject({ status: 0, json: { steps: [] } })
})

it("says so when the store does not exist, and only then", async () => {
  const [flag, directory] = scratchStore()
  const store = [flag, join(directory, "new")]
  expect(await cliJson(["leftovers", ...store])).toMatchObject({
    status: 0,
    json: [],
    stderr: expect.stringMatching(/^Note: the store ".*new" does not exist/)
  })
  expect((await cli(["group", "create", "gold", ...store])).stderr).not.toContain("Note")
})

it("stops on Ctrl-C, and says how to resume", async () => {
  const { store, asked } = await silentController()
  const { child, ended } = startCli(["clone", "a", "b", ...store])
  await asked
  child.kill("SIGINT")
  const { status, stderr } = await ended
  expect(status).toBe(130)
  expect(stderr).toMatch(/^Failed \(Interrupted\): .*\nRemedy: Repeat the same command to resume.*\n$/)
})

it("ends at the deadline with status 4, even while connecting", async () => {
  const { store } = await silentController()
  expect(await cliJson(["clone", "a", "b", "--timeout", "100ms", ...store])).toMatchObject({
    status: 4,
    json: { outcome: "waiting", code: "DeadlineExceeded" }
  })
})
