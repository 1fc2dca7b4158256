import type { MirrorPolicy, Outcome, StepReport } from "@volguard/core"
import type { Cluster } from "../cluster/port.js"
import type { ElectionOptions } from "../controller/leadership.js"

/** What the controller reports as it goes. A `Problem` comes when it begins, and not at every retry. */
export type MirrorEvent =
  | { readonly type: "Leading" | "StandingBy" }
  | { readonly type: "Step"; readonly guest: string; readonly name: string; readonly step: StepReport }
  | {
      readonly type: "Problem"
      /** Absent for a problem with the host or the Lease. */
      readonly guest?: string
      /** The class, if the problem is with one. */
      readonly name?: string
      readonly code: string
      readonly message: string
      readonly remedy?: string
    }

/** Options of a mirror controller. Its policy is every guest's default. */
export interface MirrorControllerOptions extends MirrorPolicy {
  /** The cluster to copy from. One watch on it feeds all guests. */
  readonly host: Cluster
  /** The time over which `maxDeletes` counts, for each guest. Ten minutes by default. */
  readonly deleteWindowMs?: number
  /** Work only while holding this Lease. */
  readonly leaderElection?: Omit<ElectionOptions, "labels" | "onEvent">
  /** Record each write and problem as a Kubernetes Event, in the guest's `default` namespace. */
  readonly recordEvents?: boolean
  readonly onEvent?: (event: MirrorEvent) => void
}

/** A guest, and where its policy differs from the controller's. */
export interface GuestOptions extends Partial<MirrorPolicy> {
  /** Names the guest in status, events and metrics. */
  readonly name: string
  readonly cluster: Cluster
}

/** How one guest stands. */
export interface GuestStatus {
  readonly name: string
  /** Whether its classes have been listed, and are being watched. */
  readonly connected: boolean
  /** How many classes wait to be looked at. */
  readonly queued: number
  /** What a single pass would answer, with no `steps`. `toCondition` takes it. */
  readonly outcome: Outcome
}

/** How the controller stands. */
export interface MirrorStatus {
  /** Always true without `leaderElection`. A standby watches nothing. */
  readonly leading: boolean
  /** A leader is ready while it follows the host; a standby, while it can read the Lease. No guest has a say. */
  readonly ready: boolean
  readonly guests: readonly GuestStatus[]
}
