import type { Outcome } from "@volguard/core"
import { judgeCloneProgress, parseCloneRequest, parseRestoreRequest } from "@volguard/core/internal"
import { restoreVolumeDefinitions } from "@volguard/runtime/internal"
import * as Wire from "../../wire/index.js"
import { refuseFields } from "../body.js"
import { checkNodes, DEFINITION, editsOf, unlessEmpty, type Call, type Routes } from "../call.js"
import { created, envelopeOf, found, NotDone, refused, reply } from "../replies.js"

/** linstor-csi sleeps for five seconds if the status is not COMPLETE at once, so a quick clone is worth waiting for. */
const CLONE_PATIENCE_MS = 1000

const isUnderWay = (outcome: Outcome): boolean => outcome.outcome === "waiting" && outcome.code === "CopyUnderWay"

async function restoreOf(call: Call): Promise<{ source: string; snapshot: string; target: string }> {
  const body = await call.body(Wire.SnapshotRestore)
  refuseFields(body, "stor_pool_rename")
  await checkNodes(call, body.nodes)
  return { source: call.param("name"), snapshot: call.param("snapshot"), target: body.to_resource }
}

export const copyRoutes = (): Routes => ({
  [`POST ${DEFINITION}/clone`]: async (call) => {
    const body = await call.body(Wire.CloneRequest)
    refuseFields(body, "external_name", "volume_passphrases", "src_snap_name")
    const [source, target] = [call.param("name"), body.name ?? ""]
    const request = parseCloneRequest({
      source,
      target,
      layers: unlessEmpty(body.layer_list),
      group: unlessEmpty(body.resource_group),
      properties: editsOf(body)
    })
    const outcome = await call.copies.start(request, CLONE_PATIENCE_MS)
    if (outcome.outcome !== "done" && !isUnderWay(outcome)) throw new NotDone(outcome)
    return reply(201, {
      location: `/v1/resource-definitions/${source}/clone/${target}`,
      source_name: source,
      clone_name: target,
      messages: envelopeOf({ severity: "success", code: Wire.RetCode.Created, subject: "definition" }, outcome)
    })
  },

  [`GET ${DEFINITION}/clone/:target`]: async (call) => {
    const [source, target] = [call.param("name"), call.param("target")]
    const observed = { source: await call.store.getDefinition(source), target: await call.store.getDefinition(target) }
    const progress = judgeCloneProgress({ source, target }, observed)
    if (progress === "whole") return found({ status: "COMPLETE" })
    // A poll is all that linstor-csi sends once the target exists, so a poll has to get the copy going again.
    const stalled = observed.target !== undefined && (await call.copies.attend(observed.target))
    if (typeof progress !== "string") throw refused(progress)
    return found({ status: stalled || progress === "failed" ? "FAILED" : "CLONING" })
  },

  [`POST ${DEFINITION}/snapshot-restore-volume-definition/:snapshot`]: async (call) =>
    created("volume", await call.perform(restoreVolumeDefinitions(await restoreOf(call))), 200),

  [`POST ${DEFINITION}/snapshot-restore-resource/:snapshot`]: async (call) => {
    const outcome = await call.copies.start(parseRestoreRequest({ ...(await restoreOf(call)), allowPrepared: true }))
    if (outcome.outcome !== "done") throw new NotDone(outcome)
    return created("replica", outcome, 200)
  }
})
