import type { ControllerExpandCall, ControllerExpandReply, NodeExpandReply } from "../../csi/model.js"
import { classifyCsiError } from "../../csi/status.js"
import { act, type Act, type Decision, type Moment } from "../../outcome/decision.js"
import type { Leftover } from "../../outcome/leftover.js"
import { formatSize } from "../../quantity/quantity.js"
import { largest } from "../sizes.js"
import { csiVolumeName, decideCsiExpansion, type CsiExpansionObserved, type CsiExpansionStep } from "./decide.js"
import { isCsiSetback, verdictOnSetback, type CsiSetback } from "./failure.js"
import { advanceCsiProgress, owesNodeCall, type CsiCallEvent, type CsiProgress } from "./progress.js"

/** What the journal holds while a CSI volume is owed a call. */
export interface CsiDebt {
  readonly format: 1
  readonly driver: string
  readonly volumeId: string
  /** RFC 3339. */
  readonly since: string
  readonly progress: CsiProgress
}

export const CSI_DEBT_PREFIX = "expand/csi/"

export const csiDebtKey = (driver: string, volumeId: string): string => `${CSI_DEBT_PREFIX}${driver}/${volumeId}`

/**
 * The driver's answers to one runner. CSI has no call that reads a size back, so an answer is the only observation.
 * Losing this costs a replay and nothing else.
 */
export interface CsiAnswers {
  readonly grownBytes?: bigint
  /** The version of the record in which this runner announced the call that it has yet to lose track of. */
  readonly announcedAt?: string
  /** What the journal does not know yet, and the version of the record at the time of the call. */
  readonly unsaved?: { readonly event: CsiCallEvent; readonly at: string }
  readonly setback?: CsiSetback
}

export interface JournaledCsiObserved extends Omit<CsiExpansionObserved, "progress"> {
  readonly record: { readonly debt: CsiDebt; readonly version: string } | undefined
  readonly answers: CsiAnswers
}

/** A call, the version of the record that announced it, and whether it is the call that grows the disk itself. */
export type CsiCallStep = CsiExpansionStep & { readonly at: string; readonly growsDisk: boolean }

export type JournaledCsiStep =
  | CsiCallStep
  | { readonly _tag: "RecordIntent" | "RecordAnswer"; readonly debt: CsiDebt; readonly version: string | undefined }
  | { readonly _tag: "ForgetExpansion"; readonly debt: CsiDebt; readonly version: string }

const sameProgress = (a: CsiProgress, b: CsiProgress): boolean =>
  a.unansweredBytes === b.unansweredBytes &&
  largest(a.grownBytes) === largest(b.grownBytes) &&
  a.nodeOwed === b.nodeOwed &&
  a.replyLost === b.replyLost

function progressOf({ record, answers: { grownBytes, unsaved } }: JournaledCsiObserved): CsiProgress {
  const stored = record?.debt.progress ?? {}
  const known = grownBytes === undefined ? stored : { ...stored, grownBytes: largest(stored.grownBytes, grownBytes) }
  if (unsaved === undefined) return known
  // The controller's answer only adds to what is owed. Any other event would write off a rival's newer debt.
  const adds = unsaved.event.type === "Answered" && unsaved.event.step._tag === "ControllerExpandVolume"
  return adds || unsaved.at === record?.version ? advanceCsiProgress(known, unsaved.event) : known
}

/** Wraps {@link decideCsiExpansion} in the journal writes that make it safe to interrupt. */
export function decideJournaledCsiExpansion(
  wanted: ControllerExpandCall,
  observed: JournaledCsiObserved,
  moment: Moment
): Decision<JournaledCsiStep> {
  const { capabilities, volume, record, answers } = observed
  const name = csiVolumeName(wanted.volumeId)
  const stored = record?.debt.progress ?? {}
  const progress = progressOf(observed)
  const save = (_tag: "RecordIntent" | "RecordAnswer", next: CsiProgress, what: string): Act<JournaledCsiStep> => {
    const since = record?.debt.since ?? new Date(moment.now).toISOString()
    const debt = { format: 1, driver: capabilities.driver, volumeId: wanted.volumeId, since, progress: next } as const
    return act({ _tag, debt, version: record?.version }, `Record that ${name} ${what}`)
  }
  const forget = record && act({ _tag: "ForgetExpansion", ...record }, `Record that ${name} is owed nothing more`)

  if (answers.unsaved) {
    const owes = progress.unansweredBytes !== undefined || owesNodeCall(progress, capabilities)
    if (!owes && forget) return forget
    if (owes && !sameProgress(stored, progress)) return save("RecordAnswer", progress, "has yet to grow on its node")
  }
  if (answers.setback) return verdictOnSetback(answers.setback, { capabilities, volume, progress })

  const decision = decideCsiExpansion(wanted, { capabilities, volume, progress })
  if (decision._tag === "Done") return forget ?? decision
  if (decision._tag !== "Act") return decision
  const { step } = decision
  const calling = advanceCsiProgress(progress, { type: "Calling", step })
  const announced = record !== undefined && (record.version === answers.announcedAt || sameProgress(stored, calling))
  const growsDisk = step._tag === "ControllerExpandVolume" || !capabilities.controllerExpand
  return announced
    ? act({ ...step, at: record.version, growsDisk }, decision.description)
    : save("RecordIntent", calling, `is about to get ${step._tag}`)
}

/** What a runner knows once it has written the journal. */
export const afterJournalWrite = ({ grownBytes, setback }: CsiAnswers, announcedAt?: string): CsiAnswers => ({
  grownBytes,
  setback,
  announcedAt
})

/** What a runner knows once a call has succeeded. */
export function afterCsiReply(
  answers: CsiAnswers,
  step: CsiCallStep,
  reply: NodeExpandReply | ControllerExpandReply
): CsiAnswers {
  const { requiredBytes } = step.call.range
  // After the controller's part, some node plugins report the filesystem's size, which is less than the disk's.
  const capacityBytes = largest(reply.capacityBytes ?? requiredBytes, step.growsDisk ? undefined : requiredBytes)
  return {
    grownBytes: largest(answers.grownBytes, capacityBytes),
    unsaved: { event: { type: "Answered", step, reply }, at: step.at },
    ...(capacityBytes < requiredBytes && { setback: { step, shortBytes: capacityBytes } })
  }
}

/** What a runner knows once a call has failed. */
export function afterCsiFailure(
  answers: CsiAnswers,
  step: CsiCallStep,
  { status, message }: { readonly status?: number; readonly message: string }
): CsiAnswers {
  const { grownBytes } = answers
  if (status === undefined || !isCsiSetback(step, status)) return { grownBytes }
  const setback = { step, status, message }
  switch (classifyCsiError(step._tag, status)) {
    case "Final":
      return { grownBytes, setback, unsaved: { event: { type: "Rejected", step }, at: step.at } }
    case "Wait":
      // The announcement stands, so that asking again costs no write.
      return { grownBytes, setback, announcedAt: step.at }
    default:
      return { grownBytes, setback }
  }
}

export const csiDebtLeftover = ({ driver, volumeId, since, progress }: CsiDebt): Leftover => ({
  name: csiDebtKey(driver, volumeId),
  operation: "expand",
  message:
    progress.unansweredBytes === undefined
      ? `${csiVolumeName(volumeId)} may have a larger disk than filesystem: it is owed NodeExpandVolume.`
      : `${csiVolumeName(volumeId)} was to grow to ${formatSize(progress.unansweredBytes)}, and no answer is on record.`,
  remedy: "Repeat the expansion. Clean this up only if the volume is gone, or something else has grown it.",
  since
})
