import type { FileHandle } from "node:fs/promises"
import type { ReportBytes } from "@volguard/runtime"
import { failure } from "../host/errors.js"
import { libc, type Libc } from "../host/libc.js"
import { readFully, writeFully } from "./files.js"

/** What a long transfer answers to. */
export interface Transfer {
  readonly signal: AbortSignal
  readonly reportBytes?: ReportBytes
}

/** Small enough to stop promptly and to keep the disk busy while the next one is copied. */
const KERNEL_CHUNK_BYTES = 8 * 1024 * 1024
/** One copies while another waits for its turn on a thread or for the disk. */
const WORKERS = 3
const BUFFER_BYTES = 1024 * 1024
const ZERO_RUN_BYTES = 64 * 1024

type Range = readonly [start: number, end: number]

function* chunks([start, end]: Range, size: number): Generator<Range> {
  for (let at = start; at < end; at += size) yield [at, Math.min(at + size, end)]
}

function* chunksOfAll(ranges: Iterable<Range>, size: number): Generator<Range> {
  for (const range of ranges) yield* chunks(range, size)
}

function* dataExtents(system: Libc, file: FileHandle, length: number): Generator<Range> {
  for (let at = 0; at < length;) {
    const start = system.seek(file.fd, at, "data")
    if (start === undefined || start >= length) return
    at = Math.min(system.seek(file.fd, start, "hole") ?? length, length)
    yield [start, at]
  }
}

let zeros: Buffer | undefined
const zeroBytes = (length: number): Buffer => (zeros ??= Buffer.alloc(BUFFER_BYTES)).subarray(0, length)
const isZero = (bytes: Buffer): boolean => bytes.equals(zeroBytes(bytes.length))

/** Writes all but the runs of zeros, which the target already reads as. */
async function writeSkippingZeros(to: FileHandle, bytes: Buffer, offset: number): Promise<void> {
  let from = 0
  for (const [start, end] of chunks([0, bytes.length], ZERO_RUN_BYTES)) {
    if (!isZero(bytes.subarray(start, end))) continue
    await writeFully(to, bytes.subarray(from, start), offset + from)
    from = end
  }
  await writeFully(to, bytes.subarray(from), offset + from)
}

/**
 * Copies the first `length` bytes of a file or device into a file that reads as zeros there. Holes stay holes.
 * It runs in this process, so no copier outlives a kill. The caller syncs.
 */
export async function copySparse(from: FileHandle, to: FileHandle, length: number, transfer: Transfer): Promise<void> {
  const system = await libc()
  let inKernel = (await from.stat()).isFile()
  const pending = chunksOfAll(inKernel ? dataExtents(system, from, length) : [[0, length]], KERNEL_CHUNK_BYTES)
  let reached = 0
  let unflushed = 0

  async function work(): Promise<void> {
    let buffer: Buffer | undefined
    // The workers share one iterator, so an error in any of them ends it for all.
    for (const [start, end] of pending) {
      for (let at = start; at < end;) {
        transfer.signal.throwIfAborted()
        let count = inKernel ? await system.copyRange(from.fd, to.fd, at, end - at) : 0
        if (count <= 0) {
          // Reads and writes cross filesystems, and report what is really wrong, such as a full disk.
          inKernel = false
          buffer ??= Buffer.allocUnsafe(BUFFER_BYTES)
          count = Math.min(end - at, BUFFER_BYTES)
          await writeSkippingZeros(to, await readFully(from, buffer.subarray(0, count), at), at)
        }
        at += count
      }
      reached = Math.max(reached, end)
      if (reached < length) transfer.reportBytes?.(BigInt(reached), BigInt(length))
      unflushed += end - start
      if (unflushed < KERNEL_CHUNK_BYTES) continue
      unflushed = 0
      await system.startWriteback(to.fd, 0, start)
    }
  }

  // All of them have stopped before an error is passed on, since the caller then closes the files.
  for (const result of await Promise.allSettled(Array.from({ length: WORKERS }, work))) {
    if (result.status === "rejected") throw result.reason
  }
}

/** Whether two files or devices agree in their first `length` bytes. What is a hole in both is not read. */
export async function sameBytes(a: FileHandle, b: FileHandle, length: number, signal: AbortSignal): Promise<boolean> {
  const system = await libc()
  const [left, right] = [Buffer.allocUnsafe(BUFFER_BYTES), Buffer.allocUnsafe(BUFFER_BYTES)]
  const areFiles = (await a.stat()).isFile() && (await b.stat()).isFile()
  const sweeps: Iterable<Range>[] = areFiles ? [a, b].map((file) => dataExtents(system, file, length)) : [[[0, length]]]
  for (const ranges of sweeps) {
    for (const [start, end] of chunksOfAll(ranges, BUFFER_BYTES)) {
      signal.throwIfAborted()
      const one = await readFully(a, left.subarray(0, end - start), start)
      if (!one.equals(await readFully(b, right.subarray(0, end - start), start))) return false
    }
  }
  return true
}

/** Makes a range read as zeros, allocating as little as it can. The caller syncs. */
export async function clearRange(file: FileHandle, range: Range, signal: AbortSignal): Promise<void> {
  const [start, end] = range
  if (start >= end) return
  if ((await file.stat()).isFile() && (await (await libc()).punchHole(file.fd, start, end - start))) return
  const buffer = Buffer.allocUnsafe(BUFFER_BYTES)
  for (const [from, to] of chunks(range, BUFFER_BYTES)) {
    signal.throwIfAborted()
    const found = await readFully(file, buffer.subarray(0, to - from), from)
    if (!isZero(found)) await writeFully(file, zeroBytes(to - from), from)
  }
}

/** Copies a range byte for byte, to a place `shift` further on. The caller syncs. */
export async function copyDense(
  from: FileHandle,
  to: FileHandle,
  range: Range,
  transfer: Transfer,
  shift = 0
): Promise<void> {
  const buffer = Buffer.allocUnsafe(BUFFER_BYTES)
  for (const [start, end] of chunks(range, BUFFER_BYTES)) {
    transfer.signal.throwIfAborted()
    await writeFully(to, await readFully(from, buffer.subarray(0, end - start), start), start + shift)
  }
}

/** Makes the first `length` bytes of a file or device hold the image and then zeros, whatever was there. */
export async function overwrite(image: FileHandle, to: FileHandle, length: number, transfer: Transfer): Promise<void> {
  const { size } = await image.stat()
  if (size > length) throw sourceChanged()
  if ((await to.stat()).isFile()) {
    await clearRange(to, [0, length], transfer.signal)
    await copySparse(image, to, size, transfer)
  } else {
    // Gaps are cleared after the data is in: a first write to a thin chunk can bring stale bytes in beside it.
    const system = await libc()
    for (const chunk of chunksOfAll(dataExtents(system, image, size), KERNEL_CHUNK_BYTES)) {
      await copyDense(image, to, chunk, transfer)
      transfer.reportBytes?.(BigInt(chunk[0]), BigInt(length))
    }
    await to.datasync()
    let gap = 0
    for (const [start, end] of dataExtents(system, image, size)) {
      await clearRange(to, [gap, start], transfer.signal)
      gap = end
    }
    await clearRange(to, [gap, length], transfer.signal)
  }
  await to.sync()
}

const sourceChanged = (): Error =>
  failure({
    code: "SourceChanged",
    message: "The source was written to while it was being copied, so the copy was discarded.",
    remedy: "Stop whatever writes to it, then repeat the request."
  })

/** Runs `read`, and fails if the file was written meanwhile: such a copy is no point in time. */
export async function whileUnchanged(file: FileHandle, read: () => Promise<void>): Promise<void> {
  const before = await file.stat({ bigint: true })
  await read()
  const after = await file.stat({ bigint: true })
  if (before.isFile() && (before.mtimeNs !== after.mtimeNs || before.size !== after.size)) throw sourceChanged()
}
