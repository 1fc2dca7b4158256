import type { Snapshot } from "@volguard/core"
import { isInternalSnapshot, noSuchSnapshot, snapshotTakenEarlier } from "@volguard/core/internal"
import { createSnapshot, deleteSnapshot } from "@volguard/runtime"
import * as Wire from "../../wire/index.js"
import { notImplemented, refuseFields } from "../body.js"
import { checkNodes, DEFINITION, definitionOf, namesIn, paged, passes, type Call, type Routes } from "../call.js"
import { created, deleted, found, refused, type Reply } from "../replies.js"
import { snapshotView } from "../views.js"

/** A clone's internal snapshot is not listed: linstor-csi would offer it to users. */
function listed(call: Call, snapshots: readonly Snapshot[]): Reply {
  const isWanted = (snapshot: Snapshot): boolean =>
    !isInternalSnapshot(snapshot) && passes(call, "nodes", snapshot.nodes[0])
  return found(paged(call, snapshots.filter(isWanted)).map(snapshotView))
}

async function take(call: Call, source: string, wanted: Wire.Snapshot): Promise<Reply> {
  refuseFields(wanted, "props", "resource_definition_props", "flags", "volume_definitions", "uuid", "snapshots")
  await checkNodes(call, wanted.nodes)
  const { name, snapshot_definition_props: properties } = wanted
  const outcome = await call.perform(createSnapshot({ source, name, properties }))
  // A snapshot from an earlier moment is not what LINSTOR's clients ask for.
  if (outcome.steps.length === 0) throw refused(snapshotTakenEarlier({ source, name }))
  return created("snapshot", outcome)
}

export const snapshotRoutes = (): Routes => ({
  "GET /v1/view/snapshots": async (call) => {
    const queries = call.query.has("resources") ? namesIn(call, "resources").map((source) => ({ source })) : [{}]
    return listed(call, (await Promise.all(queries.map((query) => call.store.listSnapshots(query)))).flat())
  },

  [`GET ${DEFINITION}/snapshots`]: async (call) =>
    listed(call, await call.store.listSnapshots({ source: (await definitionOf(call)).name })),

  [`GET ${DEFINITION}/snapshots/:snapshot`]: async (call) => {
    const [source, name] = [call.param("name"), call.param("snapshot")]
    const snapshot = await call.store.getSnapshot(source, name)
    if (snapshot === undefined) throw refused(noSuchSnapshot({ source, name }))
    return found(snapshotView(snapshot))
  },

  [`POST ${DEFINITION}/snapshots`]: async (call) => take(call, call.param("name"), await call.body(Wire.Snapshot)),

  "POST /v1/actions/snapshot/multi": async (call) => {
    const [only, ...others] = (await call.body(Wire.MultiSnapshotCreate)).snapshots
    if (only !== undefined && others.length === 0) return take(call, only.resource_name ?? "", only)
    const remedy = "Name exactly one. Volumes that must agree can share a definition."
    throw notImplemented("snapshots of several definitions as of one moment", remedy)
  },

  [`DELETE ${DEFINITION}/snapshots/:snapshot`]: async (call) => {
    await checkNodes(call, call.query.getAll("nodes"))
    const operation = deleteSnapshot({ source: call.param("name"), name: call.param("snapshot") })
    return deleted("snapshot", await call.perform(operation))
  }
})
