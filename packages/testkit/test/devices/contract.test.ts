import { simulateBlockDevices } from "@volguard/testkit"
import { blockDevicesContract, type BlockDevicesFixture } from "@volguard/testkit/contracts"
import { expect } from "vitest"

function start(kernel: boolean): BlockDevicesFixture {
  const machine = simulateBlockDevices({ kernel })
  let paths = 0
  const freshPath = (): string => `/images/${++paths}`
  return {
    open: (lifetime) => (lifetime ? machine.devicesFor(lifetime) : machine.devices),
    freshPath,
    makeImage(content, sizeBytes) {
      const path = freshPath()
      machine.images.set(path, { content, sizeBytes })
      return path
    },
    readImage: (path) => ({
      label: machine.images.get(path)?.content,
      sizeBytes: machine.images.get(path)?.sizeBytes ?? 0n
    }),
    backings: () => [...machine.disks.keys()],
    close: async () => expect(machine.formattedOver).toEqual([])
  }
}

const all = [["STORAGE"], ["DRBD", "STORAGE"], ["LUKS", "STORAGE"], ["DRBD", "LUKS", "STORAGE"]]

blockDevicesContract("simulated files with no kernel", {
  start: () => start(false),
  stacks: [["STORAGE"], ["DRBD", "STORAGE"]],
  opaqueStacks: [["LUKS", "STORAGE"]]
})
blockDevicesContract("simulated files", { start: () => start(true), stacks: all.slice(2), attachableStacks: all })
blockDevicesContract("a simulated thin pool", {
  start: () => start(true),
  pool: "group/thin",
  stacks: all,
  attachableStacks: all
})
