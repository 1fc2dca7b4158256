import { InvalidInputError, type ClaimFillRequest } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { cloneClaim, restoreClaim, type Cluster, type Operation } from "@volguard/runtime"
import { openCluster } from "../backends/kubernetes.js"
import type { Handler } from "../shell/declare.js"

export interface ClaimFillFlags {
  readonly class?: string
  readonly size?: string
  readonly accessMode?: readonly string[]
  readonly volumeMode?: ClaimFillRequest["volumeMode"]
}

interface Spelling {
  readonly pattern: RegExp
  readonly example: string
}

const CLAIM: Spelling = { pattern: /^(pvc|persistentvolumeclaims?)\//i, example: "pvc/NAME" }
const SNAPSHOT: Spelling = { pattern: /^(vs|volumesnapshots?)\//i, example: "volumesnapshot/NAME" }

function nameIn(text: string, { pattern, example }: Spelling): string {
  if (pattern.test(text)) return text.replace(pattern, "")
  const remedy = "Use clone pvc/A pvc/B, or restore volumesnapshot/S pvc/B."
  throw new InvalidInputError("InvalidClaimFill", `${quoted(text)} is not of the form ${example}.`, remedy)
}

const fillCommand =
  (
    fill: (request: ClaimFillRequest) => Operation<Cluster>,
    sourceSpelling: Spelling
  ): Handler<[source: string, target: string], ClaimFillFlags> =>
  async (invocation, [from, to], flags) => {
    const { class: storageClass, size, accessMode: accessModes, volumeMode, ...others } = flags
    const [other] = Object.keys(others)
    if (other !== undefined) {
      const flag = `--${other.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`
      const remedy = "A claim takes --class, --size, --access-mode and --volume-mode."
      throw new InvalidInputError("FlagNotApplicable", `${flag} does not apply to a claim.`, remedy)
    }
    const names = { source: nameIn(from, sourceSpelling), target: nameIn(to, CLAIM) }
    const { cluster, namespace } = openCluster(invocation)
    await invocation.perform(fill({ namespace, ...names, storageClass, size, accessModes, volumeMode }), { cluster })
  }

export const cloneClaimCommand = fillCommand(cloneClaim, CLAIM)
export const restoreClaimCommand = fillCommand(restoreClaim, SNAPSHOT)
