import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"

export const FAULT_KINDS: readonly FaultKind[] = [
  ...(["crashBefore", "crashAfter", "crashMidway", "lostReply", "lateWrite", "laterWrite", "failedWrite"] as const),
  ...(["failedRead", "partialRead", "staleRead", "missedEvent", "rival", "overtake", "lockstep", "switch"] as const),
  ...(["lag", "stall", "hurry"] as const)
]

/**
 * What can go wrong at a call.
 *
 * - `crashBefore`, `crashAfter`, `crashMidway`: the process dies around a write, or in it.
 * - `lostReply`, `failedWrite`: the write fails as an outage, having landed or not.
 * - `lateWrite`, `laterWrite`: it fails, and lands just ahead of the next write, or after the run has ended.
 * - `failedRead`, `partialRead`, `staleRead`, `missedEvent`: a read fails, or takes the port plan's variant.
 * - `rival`: another writer acts first.
 * - `overtake`, `lockstep`: another runner starts, and goes first or takes turns write by write.
 * - `switch`: the runner that was overtaken gets its turn back.
 * - `lag`, `stall`, `hurry`: the actors turn slow, one of them stops for a while, or they all catch up.
 */
export type FaultKind =
  | "crashBefore"
  | "crashAfter"
  | "crashMidway"
  | "lostReply"
  | "lateWrite"
  | "laterWrite"
  | "failedWrite"
  | "failedRead"
  | "partialRead"
  | "staleRead"
  | "missedEvent"
  | "rival"
  | "overtake"
  | "lockstep"
  | "switch"
  | "lag"
  | "stall"
  | "hurry"

/** Such as `crashAfter@cluster.delete#2` or `rival(admin)@cluster.get#1`: the number counts that method's calls. */
export type Fault = string

export type Schedule = readonly Fault[]

const SEPARATOR = "; "
const NO_FAULTS = "none"
const MAX_LINE_LENGTH = 10_000

const faultAt = (point: string, kind: FaultKind, subject: string | undefined): Fault =>
  subject === undefined ? `${kind}@${point}` : `${kind}(${subject})@${point}`

export const formatSchedule = (schedule: Schedule): string => schedule.join(SEPARATOR) || NO_FAULTS

export function parseSchedule(line: string): Schedule {
  const invalid = (problem: string): InvalidInputError =>
    new InvalidInputError("InvalidSchedule", `The schedule ${problem}.`, "Copy it from the last line of a story.")
  if (line.length > MAX_LINE_LENGTH) throw invalid(`is longer than ${MAX_LINE_LENGTH} characters`)
  if (line === NO_FAULTS) return []
  return line.split(/(?<=#\d{1,9}); /).map((fault) => {
    const kind = /^(\w+)(?:\(.*\))?@[^@]+#[1-9]\d{0,8}$/s.exec(fault)?.[1]
    if (!FAULT_KINDS.some((known) => known === kind)) throw invalid(`has no such fault as ${quoted(fault)}`)
    return fault
  })
}

/** Tells a trial which faults strike, and notes those that could have struck after the last of them. */
export class Script {
  readonly struck: Fault[] = []
  readonly offers: Fault[] = []
  /** False once faults have stopped. */
  open = true
  private readonly points: ReadonlySet<string>

  constructor(
    private readonly schedule: Schedule,
    private readonly recording: boolean,
    private readonly without: readonly FaultKind[]
  ) {
    this.points = new Set(schedule.map((fault) => fault.slice(fault.lastIndexOf("@") + 1)))
  }

  private get offering(): boolean {
    return this.open && this.recording && this.struck.length === this.schedule.length
  }

  /** Whether there is any need to ask about this point. */
  concerns(point: string): boolean {
    return this.offering || (this.open && this.struck.length < this.schedule.length && this.points.has(point))
  }

  strikes(point: string, kind: FaultKind, subject?: string): boolean {
    const fault = faultAt(point, kind, subject)
    if (!this.open || !this.schedule.includes(fault)) return false
    this.struck.push(fault)
    return true
  }

  offer(point: string, kind: FaultKind, subject?: string): void {
    if (this.offering && !this.without.includes(kind)) this.offers.push(faultAt(point, kind, subject))
  }

  /** The one of several alternatives that strikes. If none does, all are on offer. */
  choose<Kind extends FaultKind>(point: string, kinds: readonly Kind[], subject?: string): Kind | undefined {
    const chosen = kinds.find((kind) => this.strikes(point, kind, subject))
    if (chosen === undefined) for (const kind of kinds) this.offer(point, kind, subject)
    return chosen
  }
}
