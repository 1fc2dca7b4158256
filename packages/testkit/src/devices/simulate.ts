import type { DeviceRecord, LayerAction } from "@volguard/core"
import { blockDepth, FILE_POOL, isFilesystem } from "@volguard/core/internal"
import { PortError, type BlockDevices, type DeviceKey, type DevicePurpose } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import type { PortPlan } from "../explorer/port-plan.js"
import { isSeeThrough, viewOfDisk, type SimulatedDisk } from "./disk.js"
import { refused, runTool } from "./tools.js"

/** A simulated image file. */
export interface SimulatedImage {
  readonly sizeBytes: bigint
  readonly content: string | undefined
}

/** Options of {@link simulateBlockDevices}. */
export interface SimulatedBlockDevicesOptions {
  /** With false, nothing can be opened, as for a user who is not root. */
  readonly kernel?: boolean
}

/** Block devices in memory, which track whose bytes they hold. A pool of any name but `files` acts as a thin pool. */
export interface SimulatedBlockDevices {
  /** The port, for a process that never dies. */
  readonly devices: BlockDevices
  /** The port for one process. When `lifetime` is aborted, its locks are released and its freezes thawed. */
  devicesFor(lifetime: AbortSignal): BlockDevices
  /** By device id. */
  readonly disks: Map<string, SimulatedDisk>
  /** By path. */
  readonly images: Map<string, SimulatedImage>
  /** The content that formatters have overwritten. It should stay empty. */
  readonly formattedOver: readonly string[]
  /** Plays a power cut: every layer closes, and an open DRBD is left unclean. */
  reboot(): void
}

const KINDS = ["STORAGE", "LUKS", "DRBD", "ext4", "xfs", "btrfs"]

const textOf = (key: DeviceKey | undefined): string | undefined =>
  key === undefined || typeof key === "string" ? key : new TextDecoder().decode(key)

const answer = <A>(work: () => A): Effect.Effect<A, PortError> =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(work())
    } catch (cause) {
      return cause instanceof PortError ? Effect.fail(cause) : Effect.die(cause)
    }
  })

function layersToOpen(record: DeviceRecord, purpose: Exclude<DevicePurpose, "copyLive">): number {
  const depth = blockDepth(record)
  const count = { create: record.layers.length - 1, transfer: depth, grow: depth - 1, attach: depth }[purpose]
  return purpose !== "attach" && isSeeThrough(record, count) ? 0 : Math.max(count, 1)
}

function markUnclean(disk: SimulatedDisk): void {
  for (const layer of disk.layers.slice(0, disk.open.length)) layer.unclean = layer.kind === "DRBD"
}

const inconsistent = (): PortError => refused("InconsistentCopy", "The pool cannot copy a live device in one step.")

/** Starts a machine with no devices on it. */
export function simulateBlockDevices({ kernel = true }: SimulatedBlockDevicesOptions = {}): SimulatedBlockDevices {
  const disks = new Map<string, SimulatedDisk>()
  const images = new Map<string, SimulatedImage>()
  const formattedOver: string[] = []
  const locked = new Set<string>()
  let identities = 0

  function diskOf(id: string): SimulatedDisk {
    const disk = disks.get(id)
    if (disk) return disk
    throw new PortError({ reason: "Failed", code: "DeviceError", message: `Device ${id} has no backing.` })
  }

  function imageOf(file: string): SimulatedImage {
    const image = images.get(file)
    if (image) return image
    throw refused("UnreadableImage", `There is no image ${file}.`)
  }

  function check(record: DeviceRecord, purpose: DevicePurpose, key: DeviceKey | undefined): void {
    if (purpose === "copyLive") {
      if (record.pool === FILE_POOL) throw inconsistent()
      return
    }
    const depth = layersToOpen(record, purpose)
    if (depth > 0 && !kernel) throw refused("RootNeeded", "Opening a volume as a block device needs root.")
    const luks = record.layers.findIndex(({ kind }) => kind === "LUKS")
    const shut = luks >= (disks.get(record.id)?.open.length ?? 0)
    if (shut && (purpose === "create" || luks < depth) && !key?.length) {
      throw refused("DeviceKeyNeeded", "The LUKS layer needs its key.")
    }
    const own = disks.get(record.id)?.layers[luks]?.key
    if (purpose === "grow" && key !== undefined && own !== undefined && textOf(key) !== own) {
      throw refused("WrongKey", "The key does not open the device.")
    }
  }

  function perform(record: DeviceRecord, action: LayerAction, key: DeviceKey | undefined): void {
    const lost = action._tag === "Initialise" ? disks.get(record.id)?.content : undefined
    if (lost !== undefined) formattedOver.push(lost)
    if (action._tag === "Initialise" && action.index === 0) {
      const { backingBytes } = action
      const open = record.pool === FILE_POOL ? [] : [backingBytes]
      disks.set(record.id, { backingBytes, content: undefined, layers: [], open })
    }
    const run = { record, disk: diskOf(record.id), key: textOf(key), neighbours: disks.values() }
    runTool({ ...run, freshIdentity: `uuid-${++identities}` }, action)
  }

  function devicesFor(lifetime?: AbortSignal): BlockDevices {
    const myLocks = new Set<string>()
    const myFreezes = new Set<SimulatedDisk>()
    lifetime?.addEventListener("abort", () => {
      for (const disk of myFreezes) disk.frozen = false
      for (const id of myLocks) locked.delete(id)
      myLocks.clear()
    })
    return {
      layers: ["DRBD", "LUKS", "STORAGE"],
      settingsOf: (kind) =>
        KINDS.includes(kind)
          ? Effect.succeed<Record<string, string>>(kind === "DRBD" ? { format: "v09", peerSlots: "7" } : {})
          : refused("LayerNotImplemented", `The simulator does not have ${JSON.stringify(kind)}.`),
      check: (record, purpose, key) => answer(() => check(record, purpose, key)),
      tryLock: (id) =>
        answer(() => {
          if (locked.has(id) || lifetime?.aborted) return false
          locked.add(id)
          myLocks.add(id)
          return true
        }),
      unlock: (id) => answer(() => void (myLocks.delete(id) && locked.delete(id))),
      probe: (record) => answer(() => viewOfDisk(record, disks.get(record.id))),
      findFilesystem: (record) => answer(() => diskOf(record.id).layers.find(isFilesystem)?.kind),
      perform: (record, action, key) => answer(() => perform(record, action, key)),
      freeze: (id) =>
        answer(() => {
          const disk = diskOf(id)
          if (disk.frozen) throw new PortError({ reason: "Failed", code: "FreezeFailed", message: "It is frozen." })
          disk.frozen = true
          myFreezes.add(disk)
        }),
      thaw: (id) =>
        answer(() => {
          const disk = diskOf(id)
          const lasted = myFreezes.delete(disk) && disk.frozen === true
          disk.frozen = false
          return lasted
        }),
      copy: (source, target, mode, reportBytes) =>
        answer(() => {
          const from = diskOf(source.id)
          if (mode.source === "live" && source.pool === FILE_POOL) throw inconsistent()
          const copy = structuredClone(from)
          markUnclean(copy)
          const torn = from.mountPoint !== undefined && !from.frozen
          const { backingBytes, layers } = copy
          const open = source.pool === FILE_POOL ? [] : [backingBytes]
          disks.set(target.id, { backingBytes, layers, open, content: torn ? undefined : from.content })
          reportBytes?.(backingBytes, backingBytes)
        }),
      measureImage: (file) => answer(() => imageOf(file).sizeBytes),
      importImage: ({ id }, file) => answer(() => void (diskOf(id).content = imageOf(file).content)),
      exportImage: ({ id, sizeBytes }, file) =>
        answer(() => {
          const { content } = diskOf(id)
          const found = images.get(file)
          if (found && (found.sizeBytes !== sizeBytes || found.content !== content)) {
            throw refused("FileExists", `${file} exists.`)
          }
          images.set(file, { sizeBytes, content })
        }),
      locate: ({ id }) => Effect.succeed(`/dev/simulated/${id}`),
      remove: ({ id }) => answer(() => void disks.delete(id))
    }
  }

  return {
    devices: devicesFor(),
    devicesFor,
    disks,
    images,
    formattedOver,
    reboot() {
      locked.clear()
      for (const disk of disks.values()) {
        markUnclean(disk)
        Object.assign(disk, { open: [], mountPoint: undefined, frozen: false })
      }
    }
  }
}

/** Any block devices port, ready for the explorer or for `crashAfterWrite`. */
export const blockDevicesPort = (devices: BlockDevices): PortPlan<BlockDevices> => ({
  port: devices,
  writes: ["perform", "freeze", "thaw", "copy", "importImage", "exportImage", "remove"],
  describe(method, [first, second]) {
    if (typeof first === "string") return `${method} ${first}`
    const { id, layers } = first as DeviceRecord
    if (method !== "perform") return `${method} ${id}`
    const { _tag, index } = second as LayerAction
    return `${_tag} ${layers[index]?.kind} of ${id}`
  }
})
