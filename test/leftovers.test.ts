import {
  cleanup,
  cloneVolume,
  createVolume,
  expandStatefulSet,
  call,
  listLeftovers,
  PortError,
  rebuildReplica,
  run,
  step
} from "volguard"
import { manifests, simulateKubernetes, simulateStore } from "volguard/testkit"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"

const namespace = "default"

/** A clone, an expansion and a rebuild, each stopped half-way. */
async function unfinishedWork() {
  const { store } = simulateStore()
  await run(createVolume({ name: "db", size: "1Mi" }), { store })
  const outage = () => Effect.fail(new PortError({ reason: "Unavailable", message: "It is down." }))
  await step(cloneVolume({ source: "db", target: "copy" }), { store: { ...store, createSnapshot: outage } })

  const k8s = simulateKubernetes({
    objects: [
      manifests.storageClass("standard", { allowVolumeExpansion: true }),
      ...["cache", "queue"].map((name) => manifests.statefulSet(name, { replicas: 2 }))
    ]
  })
  k8s.actors.switchOff("kubelet")
  const { cluster } = k8s
  await step(expandStatefulSet({ namespace, name: "cache", size: "5Gi" }), { cluster })
  await step(rebuildReplica({ namespace, name: "queue-1", id: "disk-1" }), { cluster })
  return { k8s, ports: { store, cluster } }
}

const names = async (request, ports) => (await call(listLeftovers(request), ports)).map(({ name }) => name)

it("lists every operation's leftovers together, and cleans each up by its name", async () => {
  const { ports } = await unfinishedWork()
  const ids = await names({ namespace }, ports)
  expect(ids).toEqual(["volume/copy", "expand/sts/cache", "disk-1"])
  for (const id of ids) expect(await run(cleanup({ id, namespace }), ports)).toMatchObject({ outcome: "done" })
  expect(await names({ namespace }, ports)).toEqual([])
})

it("fails rather than give part of the list, unless asked for that part", async () => {
  const { k8s, ports } = await unfinishedWork()
  k8s.beforeRequest(({ kind }) =>
    kind.kind === "Lease" ? new PortError({ reason: "Forbidden", message: "No leases." }) : undefined
  )
  await expect(names({ namespace }, ports)).rejects.toMatchObject({ remedy: expect.stringContaining("--operation") })
  expect(await names({ namespace, operations: ["rebuild"] }, ports)).toEqual(["disk-1"])
})

it("says which port is missing, rather than that nothing is left", async () => {
  const { ports } = await unfinishedWork()
  await expect(names({}, {})).rejects.toMatchObject({ code: "PortNeeded" })
  await expect(names({}, ports)).rejects.toMatchObject({ code: "PortNeeded" })
  expect(await run(cleanup({ id: "disk-1", namespace }), { store: ports.store })).toMatchObject({ code: "PortNeeded" })
  expect(await run(cleanup({ id: "other/thing" }), ports)).toMatchObject({ code: "InvalidLeftoverId", malformed: true })
})

it("refuses a misspelt operation or namespace, rather than say that nothing is left", async () => {
  const { cluster } = simulateKubernetes()
  for (const request of [{ namespace, operations: ["rebuilds"] }, { namespace: "Default" }]) {
    await expect(names(request, { cluster })).rejects.toMatchObject({ reason: "Invalid" })
  }
})
