import type { DeviceRecord, LayerProbe } from "@volguard/core"
import { backingBytesFor, decideDevice, drbdLayout, LUKS_HEADER_BYTES, type LayerCost } from "@volguard/core/internal"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { GIB, recordOf, viewOf } from "./fixture.js"

const MIB = 1024n ** 2n
const luks: LayerCost = { overhead: () => LUKS_HEADER_BYTES }
const drbd = (peers: number): LayerCost => ({ overhead: (bytes) => bytes - drbdLayout(bytes, peers).bitmap })

describe("sizes", () => {
  it("adds the LUKS header to the usable size", () => {
    expect(backingBytesFor(GIB, [luks], 1n)).toBe(1_090_519_040n)
  })

  it("rounds up to a whole row of stripes", () => {
    expect(backingBytesFor(100n * MIB, [], 4n * MIB * 4n)).toBe(112n * MIB)
  })

  it.each([
    [64n * MIB, [40, 40, 52, 100]],
    [GIB, [68, 100, 260, 1028]],
    [100n * GIB, [3236, 6436, 22436, 99236]]
  ])("gives DRBD's metadata for %s bytes with 1, 2, 7 and 31 peers", (bytes, kib) => {
    expect([1, 2, 7, 31].map((peers) => Number(drbd(peers).overhead(bytes) / 1024n))).toEqual(kib)
  })

  it("gives at least what was asked for, and not a block more than that takes", () => {
    fc.assert(
      fc.property(fc.bigInt({ min: 1n, max: 2n ** 52n }), fc.integer({ min: 1, max: 31 }), (usable, peers) => {
        const backing = backingBytesFor(usable, [luks, drbd(peers)], 1n)
        const offered = (bytes: bigint): bigint => drbdLayout(bytes - LUKS_HEADER_BYTES, peers).bitmap
        expect(offered(backing)).toBeGreaterThanOrEqual(usable)
        expect(offered(backing - 4096n)).toBeLessThan(usable)
      }),
      { numRuns: 1000 }
    )
  })
})

describe("growth", () => {
  const sized = (bytes: bigint, more: Partial<LayerProbe> = {}): Partial<LayerProbe> => ({
    sizeBytes: bytes,
    capacityBytes: bytes,
    ...more
  })
  const next = (record: DeviceRecord, probes: readonly Partial<LayerProbe>[]): string => {
    const decision = decideDevice(record, viewOf(probes), "settled")
    return decision._tag === "Act" ? decision.description : decision.code
  }
  const attached = { attachment: { ready: true }, opened: true }

  it("moves on from a backing that the pool rounded up, and never reduces it", () => {
    const record = recordOf(["STORAGE", "DRBD"], { ...attached, sizeBytes: 99n * MIB })
    const backing = sized(112n * MIB, { open: true })
    const short = { open: true, sizeBytes: 60n * MIB, capacityBytes: 111n * MIB }
    expect(next(record, [backing, short])).toBe("Grow the DRBD layer of device d")
    expect(next(recordOf(["STORAGE"], { sizeBytes: 100n * MIB }), [sized(112n * MIB)])).toBe("DeviceReady")
    expect(next(recordOf(["STORAGE"], { sizeBytes: 113n * MIB }), [sized(112n * MIB)])).toMatch(/^Extend/)
  })

  it("moves stranded metadata before it extends the backing a second time", () => {
    const record = recordOf(["STORAGE", "DRBD"], { sizeBytes: 8n * GIB })
    expect(next(record, [sized(2n * GIB), { capacityBytes: 2n * GIB }])).toMatch(/DRBD layer .* is growing$/)
    expect(next(record, [{}, {}])).toMatch(/^Extend/)
  })

  it("clears the old end after a move of ours, and never after the kernel's", () => {
    const byKernel = recordOf(["STORAGE", "DRBD"])
    const byUs = { ...byKernel, layers: byKernel.layers.map((layer) => ({ ...layer, growing: layer.kind === "DRBD" })) }
    const moved = [sized(2n * GIB), sized(2n * GIB)]
    expect(next(byUs, moved)).toBe("Grow the DRBD layer of device d")
    expect(next(byKernel, moved)).toMatch(/^Record that .* has grown$/)
  })

  it("does not resize an unmounted filesystem under a user who holds the device", () => {
    const probes = [sized(2n * GIB, { open: true }), sized(2n * GIB)]
    expect(next(recordOf(["STORAGE", "ext4"], attached), probes)).toBe("DeviceReady")
    expect(next(recordOf(["STORAGE", "ext4"], { opened: true }), probes)).toMatch(/ext4 layer .* is growing$/)
  })
})
