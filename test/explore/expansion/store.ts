import { expandVolume, type Store } from "@volguard/runtime"
import { defineScenario, simulateStore, type SimulatedStore } from "@volguard/testkit"
import * as Effect from "effect/Effect"

const GI = 2n ** 30n
const volumeOf = ({ admin }: SimulatedStore) => admin.definition("data")?.volumes[0]

export const storeScenario = defineScenario({
  name: "expand a store's volume",
  setup() {
    const simulated = simulateStore()
    simulated.admin.create("data")
    return simulated
  },
  ports: (world) => ({
    store: {
      port: world.store,
      writes: ["resizeVolume"],
      // The size is on record, and a layer has yet to grow.
      partial: {
        resizeVolume: (ref, volume) =>
          Effect.tap(world.store.resizeVolume(ref, volume), () =>
            world.admin.edit("data", { volumes: [{ ...volume, pendingGrowth: "interrupted" }] })
          )
      } satisfies Partial<Store>
    }
  }),
  run: () => expandVolume({ name: "data", size: 2n * GI }),
  invariants: { "the data is kept": ({ admin }) => admin.read("data")[0] === "data of data/0" },
  onAnswer: (world, { outcome }) =>
    outcome?.outcome !== "done" || ((volumeOf(world)?.sizeBytes ?? 0n) >= 2n * GI && !volumeOf(world)?.pendingGrowth),
  settled: (world, _answer, intruders) =>
    volumeOf(world)?.sizeBytes === (intruders.includes("a larger resize") ? 3n : 2n) * GI,
  rivals: {
    "a larger resize": { act: ({ admin }) => admin.edit("data", { volumes: [{ number: 0, sizeBytes: 3n * GI }] }) }
  }
})
