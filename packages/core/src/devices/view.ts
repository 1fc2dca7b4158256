/**
 * What a probe of one layer found.
 *
 * - `present`: this layer's own signature.
 * - `nothing`: the probe succeeded and saw no signature. That never proves a device blank.
 * - `foreign`: a signature of something else.
 * - `unknown`: the probe failed.
 * - `unreachable`: a closed layer hides the bytes, so no probe was made.
 */
export type LayerFinding = "present" | "nothing" | "foreign" | "unknown" | "unreachable"

/** One layer as it is now. Probing never writes. */
export interface LayerProbe {
  readonly found: LayerFinding
  /** The foreign signatures, or why the probe failed. */
  readonly detail?: string
  /** What the layer offers to the one above, as read back. */
  readonly sizeBytes: bigint
  /** What it would offer if it filled the device beneath. */
  readonly capacityBytes: bigint
  /** The kernel has it mapped, attached or mounted. */
  readonly open: boolean
  /** An interrupted opening left some of it in the kernel. */
  readonly halfOpen?: boolean
  /** Where its payload can be read. Some closed layers have one, such as a plain file. */
  readonly path?: string
  /** It has a log that must be replayed before it opens. */
  readonly unclean?: boolean
  /** It stays open while nobody uses it, as a logical volume does. */
  readonly staysOpen?: boolean
  /** It cannot grow as it stands, as an xfs filesystem that is not mounted. */
  readonly cannotGrow?: boolean
}

/** A whole device as it is now. */
export interface DeviceView {
  /** One for each layer of the record, in its order. */
  readonly layers: readonly LayerProbe[]
  /** The backing size that gives the record's `sizeBytes`, with every layer's overhead and the pool's rounding. */
  readonly neededBackingBytes: bigint
  /** Everywhere the device is mounted, whoever mounted it. */
  readonly mountPoints: readonly string[]
}

/** A mutation of one layer. `index` counts from the bottom. */
export type LayerAction =
  | { readonly _tag: "Initialise"; readonly index: number; readonly backingBytes: bigint }
  | { readonly _tag: "Extend"; readonly index: number; readonly backingBytes: bigint }
  | { readonly _tag: "Grow" | "Replay" | "Renew" | "Open" | "Close"; readonly index: number }
