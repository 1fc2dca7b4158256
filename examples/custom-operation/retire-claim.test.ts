import { clusterPort, defineScenario, manifests, simulateKubernetes, verify } from "volguard/testkit"
import { expect, it } from "vitest"
import { retireClaim } from "./retire-claim.js"

const retirement = defineScenario({
  name: "a claim is retired",
  setup({ now }) {
    const kubernetes = simulateKubernetes({
      now,
      objects: [manifests.storageClass("standard"), manifests.claim("data")]
    })
    const claim = kubernetes.admin.claim("data")
    return { kubernetes, admin: kubernetes.admin, uid: claim?.metadata.uid ?? "", volume: claim?.spec.volumeName }
  },
  ports: ({ kubernetes }) => ({ cluster: clusterPort(kubernetes) }),
  run: ({ promised, world: { uid } }) => retireClaim(promised.cluster, { namespace: "default", name: "data", uid }),
  rivals: {
    "a new claim takes the name": {
      when: ({ admin }) => !admin.claim("data"),
      act: ({ admin }) => admin.create(manifests.claim("data"))
    }
  },
  invariants: {
    "the volume survives": ({ admin, volume }) => admin.volume(volume) !== undefined,
    "no other claim is deleted": ({ admin, uid }) =>
      admin.history.every(
        ({ by, object }) => by !== "client" || object.kind !== "PersistentVolumeClaim" || object.metadata.uid === uid
      )
  },
  onAnswer: ({ admin, uid }, { outcome }) => outcome?.outcome !== "done" || admin.claim("data")?.metadata.uid !== uid,
  settled: ({ admin, volume }) => admin.volume(volume)?.status.phase === "Released"
})

it("keeps the volume under every single fault, and a sample of deeper schedules", async () => {
  expect(await verify(retirement, { budget: 150 })).toMatchObject({ schedules: 150, exhaustiveTo: 1 })
})
