import { InvalidInputError, type RebuildRequest } from "@volguard/core"
import { parseRebuildRequest, quoted } from "@volguard/core/internal"
import { rebuildReplica } from "@volguard/runtime"
import { openCluster } from "../backends/kubernetes.js"
import type { Handler } from "../shell/declare.js"
import { readPodFile } from "./rebuild-pod-file.js"

interface RebuildFlags extends Pick<
  RebuildRequest,
  "id" | "node" | "minHealthy" | "allowSmaller" | "allowForceDelete" | "allowReplacedNode" | "onlyIfVolumeLost"
> {
  readonly fromSnapshot?: readonly string[]
  readonly restorePod?: string
  readonly claimUid?: readonly string[]
  readonly workload?: string
  readonly nodeGrace?: number
  readonly stallGrace?: number
}

const invalid = (message: string, remedy: string): InvalidInputError =>
  new InvalidInputError("InvalidRebuildRequest", message, remedy)

function snapshotsOf(pairs: readonly string[]): Record<string, string> {
  const entries = pairs.map((pair): [string, string] => {
    const [, template, snapshot] = /^([^=]+)=(?:volumesnapshot\/)?(.+)$/s.exec(pair) ?? []
    if (template !== undefined && snapshot !== undefined) return [template, snapshot]
    throw invalid(`--from-snapshot ${quoted(pair)} is not TEMPLATE=SNAPSHOT.`, "Write it as in data=nightly.")
  })
  const twice = entries.find(([template], index) => entries.findIndex(([other]) => other === template) !== index)
  if (twice) throw invalid(`--from-snapshot names the template ${quoted(twice[0])} twice.`, "Give each one snapshot.")
  return Object.fromEntries(entries)
}

function workloadOf(text: string | undefined): Pick<RebuildRequest, "workload" | "workloadKind"> {
  if (!text?.includes("/")) return { workload: text }
  const kind = text.slice(0, text.indexOf("/"))
  const workload = text.slice(kind.length + 1)
  if (/^(sts|statefulsets?(\.apps)?)$/i.test(kind)) return { workload, workloadKind: "StatefulSet" }
  if (/^(its|instancesets?)$/i.test(kind)) return { workload, workloadKind: "InstanceSet" }
  throw invalid(`--workload ${quoted(text)} is not of a kind that can be rebuilt.`, "Write sts/NAME or its/NAME.")
}

export const rebuildCommand: Handler<[string], RebuildFlags> = async (invocation, [pod], flags) => {
  const { fromSnapshot, restorePod, claimUid, workload, nodeGrace, stallGrace, ...same } = flags
  const { cluster, namespace } = openCluster(invocation)
  const request: RebuildRequest = {
    ...same,
    ...workloadOf(workload),
    namespace,
    name: pod.replace(/^(po|pods?)\//, ""),
    claimUids: claimUid,
    fromSnapshots: fromSnapshot && snapshotsOf(fromSnapshot),
    restorePod: restorePod === undefined ? undefined : await readPodFile(restorePod, namespace),
    nodeGraceMs: nodeGrace,
    stallGraceMs: stallGrace
  }
  // Bad input is reported before anyone is asked to agree to it.
  parseRebuildRequest(request)
  await invocation.confirm(`Delete the claims of pod ${quoted(request.name)} in ${quoted(namespace)}, and their data?`)
  await invocation.perform(rebuildReplica(request), { cluster })
}
