import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { cloneVolume, restoreVolume } from "@volguard/runtime"
import { openStore } from "../backends/store.js"
import type { Handler } from "../shell/declare.js"
import type { ClaimFillFlags } from "./claim-fill.js"
import { shapeOf, type ShapeFlags } from "./shape.js"

interface CopyFlags extends ShapeFlags, ClaimFillFlags {
  readonly replace?: boolean
  readonly prepared?: boolean
}

type CopyHandler = Handler<[source: string, target: string], CopyFlags>

/** No name in a store holds a slash, so `KIND/NAME` can only mean a Kubernetes object. */
const namesAnObject = (source: string): boolean => /^(pvc|persistentvolumeclaims?|volumesnapshots?|vs)\//i.test(source)

function rejectClaimFlags(flags: CopyFlags): void {
  const given = { "--class": flags.class, "--access-mode": flags.accessMode, "--volume-mode": flags.volumeMode }
  const [flag] = Object.entries(given).find(([, value]) => value !== undefined) ?? []
  if (flag === undefined) return
  const remedy = "Leave it out. A store's volume takes its settings from --group."
  throw new InvalidInputError("FlagNotApplicable", `${flag} applies only to a claim.`, remedy)
}

export const cloneCommand: CopyHandler = async (invocation, [source, target], flags) => {
  if (namesAnObject(source))
    return (await import("./claim-fill.js")).cloneClaimCommand(invocation, [source, target], flags)
  rejectClaimFlags(flags)
  return invocation.perform(cloneVolume({ source, target, ...shapeOf(flags) }), await openStore(invocation, flags))
}

export const restoreCommand: CopyHandler = async (invocation, [from, target], flags) => {
  if (namesAnObject(from))
    return (await import("./claim-fill.js")).restoreClaimCommand(invocation, [from, target], flags)
  rejectClaimFlags(flags)
  const [source, snapshot, ...rest] = from.split("@")
  if (source === undefined || snapshot === undefined || rest.length > 0) {
    const remedy = "Write it as VOLUME@SNAPSHOT, such as db@nightly."
    throw new InvalidInputError("InvalidName", `${quoted(from)} does not name a snapshot.`, remedy)
  }
  const request = {
    source,
    snapshot,
    target,
    ...shapeOf(flags),
    allowReplace: flags.replace,
    allowPrepared: flags.prepared
  }
  return invocation.perform(restoreVolume(request), await openStore(invocation, flags))
}
