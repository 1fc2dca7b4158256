import type { PortError } from "@volguard/runtime"
import { deviceManager, type DeviceManager } from "@volguard/runtime/internal"
import { blockDevicesPort, defineScenario, journalPort, simulateBlockDevices, simulateJournal } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import type { Area } from "./catalog.js"

const GIB = 1024n ** 3n
const key = "correct horse"
const spec = { id: "db", pool: "group/thin", layers: ["DRBD", "LUKS", "STORAGE"], sizeBytes: GIB, key }

function setup(prepare: (manager: DeviceManager) => Effect.Effect<unknown, PortError>) {
  const machine = simulateBlockDevices()
  const journal = simulateJournal()
  machine.images.set("/image", { sizeBytes: GIB, content: "orders" })
  Effect.runSync(prepare(deviceManager(machine.devices, journal)))
  const source = machine.disks.get("db")
  if (source) source.content = "orders"
  return { machine, journal }
}

type World = ReturnType<typeof setup>

const scenario = (
  name: string,
  prepare: Parameters<typeof setup>[0],
  work: Parameters<typeof setup>[0],
  holders: readonly string[]
) =>
  defineScenario({
    name,
    setup: () => setup(prepare),
    ports: ({ machine, journal }: World, { signal }) => ({
      devices: blockDevicesPort(machine.devicesFor(signal)),
      journal: journalPort(journal)
    }),
    run: ({ ports }) => Effect.asVoid(work(deviceManager(ports.devices, ports.journal))),
    // The port's calls end with their process, or hold the device's lock until they have.
    without: ["lateWrite", "laterWrite"],
    invariants: {
      "no formatter runs over data": ({ machine }) => machine.formattedOver.length === 0,
      "every backing has a record": ({ machine, journal }) =>
        [...machine.disks.keys()].every((id) => journal.records.has(`device/${id}`))
    },
    settled: ({ machine }) =>
      holders.every((id) => machine.disks.get(id)?.content === "orders" && !machine.disks.get(id)?.frozen),
    state: ({ machine }) =>
      [...machine.disks].map(([id, disk]) => [id, String(disk.backingBytes), disk.open.join(), disk.mountPoint ?? ""])
  })

export const scenarios: Area["scenarios"] = [
  scenario(
    "import an image into DRBD on LUKS, and grow it detached",
    () => Effect.void,
    (manager) =>
      Effect.zipRight(
        manager.create({ ...spec, fromFile: "/image" }),
        manager.grow({ id: "db", sizeBytes: 2n * GIB, key })
      ),
    ["db"]
  ),
  scenario(
    "copy a mounted device, mount the copy and grow it online",
    (manager) =>
      Effect.zipRight(
        manager.create({ ...spec, filesystem: "xfs" }),
        manager.attach({ id: "db", mountPoint: "/db", key })
      ),
    (manager) =>
      Effect.all([
        manager.snapshot([{ source: "db", target: "copy" }]),
        manager.attach({ id: "copy", mountPoint: "/copy", key }),
        manager.grow({ id: "copy", sizeBytes: 2n * GIB })
      ]),
    ["db", "copy"]
  )
]

export const knownBad: Area["knownBad"] = []

export const allPairs = scenarios.slice(0, 1)
export const budget = 1500
