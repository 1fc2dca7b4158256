import type { DeviceRecord, LayerAction } from "@volguard/core"
import { isFilesystem } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import { viewOfDisk, type SimulatedDisk } from "./disk.js"

export const refused = (code: string, message: string): PortError =>
  new PortError({ reason: "Refused", code, message, remedy: "See the code's entry in the documentation." })

const toolFailed = (message: string): PortError => new PortError({ reason: "Failed", code: "ToolFailed", message })

/** What one simulated tool run works on. */
export interface ToolRun {
  readonly record: DeviceRecord
  readonly disk: SimulatedDisk
  readonly key: string | undefined
  readonly freshIdentity: string
  /** Other disks on the same machine. */
  readonly neighbours: Iterable<SimulatedDisk>
}

/** Does to a disk what the real tool would, and like the real one it formats over anything. */
export function runTool({ record, disk, key, freshIdentity, neighbours }: ToolRun, action: LayerAction): void {
  const { index } = action
  const kind = record.layers[index]?.kind ?? ""
  const { layers: probes } = viewOfDisk(record, disk)
  const lowerBytes = probes[index - 1]?.sizeBytes ?? disk.backingBytes
  const capacityBytes = probes[index]?.capacityBytes ?? 0n
  if (probes[index]?.found === "unreachable") throw toolFailed(`The device beneath ${kind} is not there.`)
  if (action._tag === "Initialise") {
    disk.layers.splice(index, Infinity, { kind, onBytes: lowerBytes, identity: freshIdentity, unclean: false, key })
    disk.content = undefined
    return
  }
  const real = disk.layers[index]
  if (real?.kind !== kind) throw toolFailed(`There is no ${kind} on the device.`)
  switch (action._tag) {
    case "Extend":
      if (action.backingBytes > disk.backingBytes) disk.backingBytes = action.backingBytes
      if (probes[0]?.staysOpen) disk.open[0] = disk.backingBytes
      return
    case "Grow":
      real.onBytes = lowerBytes
      if (index < disk.open.length) disk.open[index] = capacityBytes
      return
    case "Replay":
      real.unclean = false
      return
    case "Renew":
      real.identity = freshIdentity
      return
    case "Close":
      if (disk.open.length > index + 1 || disk.frozen) throw refused("DeviceInUse", `${kind} is in use.`)
      disk.open.splice(index)
      if (isFilesystem(real)) disk.mountPoint = undefined
      return
    case "Open":
      if (disk.open.length !== index) throw toolFailed(`${kind} is open, or what lies beneath it is not.`)
      if (kind === "LUKS" && key !== real.key) throw refused("WrongKey", "The key does not open the device.")
      if (kind === "DRBD" && (real.unclean || real.onBytes !== lowerBytes)) throw toolFailed("DRBD cannot attach.")
      if (isFilesystem(real)) {
        const twin = [...neighbours].some(
          (other) => other.mountPoint && other.layers.at(-1)?.identity === real.identity
        )
        if (twin) throw toolFailed("A filesystem with this UUID is mounted already.")
        disk.mountPoint = record.attachment?.mountPoint
      }
      disk.open.push(capacityBytes)
  }
}
