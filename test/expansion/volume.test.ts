import { randomBytes } from "node:crypto"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import type { DefinedVolume, ExpandVolumeRequest } from "@volguard/core"
import { connectLinstor } from "@volguard/linstor"
import { createVolume, expandVolume, exportVolume } from "@volguard/runtime"
import { plan, run, step } from "@volguard/runtime/promise"
import { simulateStore } from "@volguard/testkit"
import { expect, it, onTestFinished } from "vitest"
import { startLinstorServer } from "../support/linstor-server.js"

const GI = 2n ** 30n
const MI = 2 ** 20

function scene(volume?: Partial<DefinedVolume>, sizes = ["1Gi"]) {
  const simulated = simulateStore()
  simulated.admin.create("data", { sizes })
  if (volume) simulated.admin.edit("data", { volumes: [{ number: 0, sizeBytes: 2n * GI, ...volume }] })
  const expand = (size: string, more: Partial<ExpandVolumeRequest> = {}) =>
    step(expandVolume({ name: "data", size, ...more }), { store: simulated.store })
  return { ...simulated, expand }
}

it("grows a volume, and answers a repeat or a smaller size with one read and no write", async () => {
  const { store, expand, reads, writes } = scene()
  expect(await plan(expandVolume({ name: "data", size: "2Gi" }), { store })).toMatchObject({
    steps: [{ action: "ResizeVolume" }]
  })
  expect(await expand("2Gi")).toMatchObject({ code: "Expanded", details: { capacityBytes: String(2n * GI) } })
  const before = reads.length
  for (const size of ["2Gi", "1Gi"]) expect(await expand(size)).toMatchObject({ code: "Expanded", steps: [] })
  expect([reads.length - before, writes]).toEqual([2, ["resizeVolume"]])
})

it.each([
  [{ pendingGrowth: "interrupted" }, "Expanded", 1],
  [{ pendingGrowth: "running" }, "GrowthRunning", 0],
  [{ pendingGrowth: "filesystem" }, "ExpandedUntilMount", 0],
  [{ usableBytes: GI }, "GrowthRunning", 0]
] as const)("does not take the recorded size for the end: %o", async (volume, code, steps) => {
  const outcome = await scene(volume).expand("1500Mi")
  expect([outcome.code, outcome.steps.length]).toEqual([code, steps])
})

it.each([
  [{ name: "other" }, "VolumeNotFound"],
  [{ number: 1, id: "an earlier one" }, "VolumeNotFound"],
  [{}, "VolumeNumberUnknown"],
  [{ number: 2 }, "VolumeNumberUnknown"],
  [{ number: 1, maxGrowth: 2 }, "GrowthLimitExceeded"],
  [{ number: 1, maxGrowth: 3 }, "Expanded"]
])("judges %o of a definition with two volumes", async (more, code) => {
  const { expand, writes } = scene(undefined, ["1Gi", "1Gi"])
  expect([(await expand("3Gi", more)).code, writes.length]).toEqual([code, code === "Expanded" ? 1 : 0])
})

it.each(["the embedded store", "LINSTOR's REST API"])(
  "keeps every byte and adds zeroes, through %s",
  async (through) => {
    const server = await startLinstorServer()
    const client = await connectLinstor({ controllers: [server.url] })
    onTestFinished(() => client.close().then(server.close))
    const [image, exported] = [join(server.directory, "in.img"), join(server.directory, "out.img")]
    const bytes = randomBytes(MI)
    writeFileSync(image, bytes)
    await run(createVolume({ name: "data", image }), { store: server.store })

    const store = through === "the embedded store" ? server.store : client
    expect(await run(expandVolume({ name: "data", size: "4Mi" }), { store })).toMatchObject({
      code: "Expanded",
      steps: [{}]
    })
    expect(await run(expandVolume({ name: "data", size: "4Mi" }), { store })).toMatchObject({
      code: "Expanded",
      steps: []
    })

    await run(exportVolume({ name: "data", path: exported }), { store: server.store })
    expect(readFileSync(exported).equals(Buffer.concat([bytes, Buffer.alloc(3 * MI)]))).toBe(true)
  }
)
