import { promised } from "@volguard/runtime/promise"
import { csiDriverContract } from "@volguard/testkit/contracts"
import { expect, it, onTestFinished } from "vitest"
import { startGoDriver } from "./go-driver.js"

const both = { controllerExpand: true, nodeExpand: true, tooLargeBytes: 500n * 2n ** 40n }

csiDriverContract("a Go driver with both calls", () => startGoDriver(), both)
csiDriverContract("a Go driver with the controller's call", () => startGoDriver(["--disable-node-expansion"]), {
  ...both,
  nodeExpand: false
})
csiDriverContract("a Go driver with the node's call", () => startGoDriver(["--disable-controller-expansion"]), {
  ...both,
  controllerExpand: false
})

it("carries sizes that no double can hold, there and back", async () => {
  const driver = await startGoDriver([`--max-volume-size=${2n ** 63n - 1n}`])
  onTestFinished(() => driver.close())
  const volumeId = await driver.createVolume(1n)
  for (const requiredBytes of [2n ** 53n + 1n, 2n ** 63n - 1n]) {
    const reply = await promised(driver.csi).controllerExpand({
      volumeId,
      range: { requiredBytes },
      access: { type: "mount" }
    })
    expect(reply.capacityBytes).toBe(requiredBytes)
  }
})
