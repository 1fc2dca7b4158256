import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createVolume, openStore, run } from "volguard"
import { expect, it, onTestFinished } from "vitest"
import { main } from "./app.js"

function scratch() {
  const directory = mkdtempSync(join(tmpdir(), "volguard-example-"))
  onTestFinished(() => rmSync(directory, { recursive: true }))
  return directory
}

it("traces each operation and its writes, and no write on a repeat", async () => {
  const directory = scratch()
  const [first, second] = [[], []]
  expect(await main(directory, (line) => first.push(line))).toContain("32Mi")
  await main(directory, (line) => second.push(line))

  expect(first.filter((line) => line.startsWith("volguard.clone > ")).length).toBeGreaterThan(3)
  expect(second).toEqual(["provision", ...["create", "clone", "expand"].map((name) => `provision > volguard.${name}`)])
})

it("stops at a refusal", async () => {
  const directory = scratch()
  const store = await openStore({ directory })
  await run(createVolume({ name: "tenant", size: "1Mi" }), { store })
  await store.close()
  expect(await main(directory, () => undefined)).toMatch(/^Stopped at \w+: .*"tenant"/)
})
