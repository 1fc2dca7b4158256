import * as volguard from "volguard"
import { simulateKubernetes, simulateStore } from "volguard/testkit"
import { describe, expect, it } from "vitest"

const namespace = "default"
const copy = { source: "db", target: "copy" }

/** A well-formed request for every operation. */
const REQUESTS = {
  cleanup: { id: "volume/db" },
  cloneClaim: { namespace, ...copy },
  cloneVolume: copy,
  createGroup: { name: "fast" },
  createSnapshot: { source: "db", name: "nightly" },
  createVolume: { name: "db", size: "1Gi" },
  deleteGroup: { name: "fast" },
  deleteSnapshot: { source: "db", name: "nightly" },
  deleteVolume: { name: "db" },
  expandClaim: { namespace, name: "data", size: "1Gi" },
  expandCsiVolume: { id: "disk", size: "1Gi", volume: { state: "created" } },
  expandStatefulSet: { namespace, name: "db", size: "1Gi" },
  expandVolume: { name: "db", size: "1Gi" },
  exportVolume: { name: "db", path: "db.img" },
  mirrorStorageClasses: { owner: "mirror", host: simulateKubernetes({ name: "host" }).cluster },
  rebuildReplica: { namespace, name: "db-1", id: "disk-1" },
  restoreClaim: { namespace, ...copy },
  restoreVolume: { ...copy, snapshot: "nightly" }
}

/** Ports whose every method fails, and which count the calls. */
function portsThatAreDown() {
  const calls = []
  const capabilities = simulateStore().store.capabilities
  const port = volguard.fromPromises(
    new Proxy(
      {},
      {
        get: (_port, name) =>
          name === "capabilities" ? capabilities : () => Promise.reject(new Error(`${calls.push(name)} calls`))
      }
    )
  )
  return { calls, ports: { store: port, cluster: port, journal: port, csi: port } }
}

describe.each(Object.entries(REQUESTS))("%s", (name, request) => {
  async function answerTo(given) {
    const { calls, ports } = portsThatAreDown()
    return { ...(await volguard.step(volguard[name](given), ports)), calls: calls.length }
  }
  const malformed = { outcome: "refused", malformed: true, remedy: expect.any(String), steps: [], calls: 0 }

  it("answers an outage with a failure, and when to come back", async () => {
    expect(await answerTo(request)).toMatchObject({ outcome: "failed", retryAfterMs: expect.any(Number), steps: [] })
  })

  it("refuses a field that it does not know, by name", async () => {
    const answer = await answerTo({ ...request, minHealty: 2 })
    expect(answer).toMatchObject({ ...malformed, message: expect.stringContaining("minHealty") })
  })

  it.each([undefined, null, "db", {}])("refuses the request %j before any I/O", async (given) => {
    expect(await answerTo(given)).toMatchObject(malformed)
  })

  it.each(Object.keys(request))("refuses a %s of the wrong type before any I/O", async (field) => {
    expect(await answerTo({ ...request, [field]: true })).toMatchObject(malformed)
  })
})
