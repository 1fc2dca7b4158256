import process from "node:process"
import type Koffi from "koffi"
import { refusal } from "./errors.js"

/** The system calls that Node lacks. Offsets are numbers, which are exact up to 8 PiB. */
export interface Libc {
  /** Where the next data or hole starts, or `undefined` if only a hole is left. */
  seek(fd: number, from: number, what: "data" | "hole"): number | undefined
  /** Copies inside the kernel, and resolves to the bytes copied: 0 or less means that it could not. */
  copyRange(from: number, to: number, offset: number, length: number): Promise<number>
  /** Makes `to` share all of `from`'s extents in one atomic step, if the filesystem can. */
  reflink(from: number, to: number): Promise<boolean>
  /** Turns a range of a regular file into a hole, if the filesystem can. */
  punchHole(fd: number, offset: number, length: number): Promise<boolean>
  /** Starts writing a range out, and does not wait for it. */
  startWriteback(fd: number, offset: number, length: number): Promise<unknown>
  /** Locks one byte for as long as any copy of the descriptor is open. False if another descriptor has it. */
  tryLockByte(fd: number, offset: number): boolean
  /** A file that lives in memory and has no name. */
  memoryFile(): number
}

const WHENCE = { data: 3, hole: 4 }
const FICLONE = 0x40049409
const PUNCH_HOLE_KEEP_SIZE = 3
const SYNC_FILE_RANGE_WRITE = 2
const F_OFD_SETLK = 37
const F_WRLCK = 1
const MFD_CLOEXEC = 1

type NativeFunction = ReturnType<ReturnType<typeof Koffi.load>["func"]>

const offThread = (call: NativeFunction, ...args: readonly unknown[]): Promise<number> =>
  new Promise((resolve, reject) => {
    call.async(...args, (error: Error | null, result: unknown) => (error ? reject(error) : resolve(Number(result))))
  })

function bind(koffi: typeof Koffi): Libc {
  const c = koffi.load(null)
  const lseek = c.func("int64_t lseek(int, int64_t, int)")
  const copyFileRange = c.func("int64_t copy_file_range(int, int64_t *, int, int64_t *, size_t, unsigned int)")
  const ioctl = c.func("int ioctl(int, unsigned long, long)")
  const fallocate = c.func("int fallocate(int, int, int64_t, int64_t)")
  const syncFileRange = c.func("int sync_file_range(int, int64_t, int64_t, unsigned int)")
  const fcntl = c.func("int fcntl(int, int, void *)")
  const memfdCreate = c.func("int memfd_create(const char *, unsigned int)")
  const { ENXIO, EAGAIN, EACCES } = koffi.os.errno
  const systemError = (call: string, errno: number): Error => {
    const code = Object.keys(koffi.os.errno).find((name) => koffi.os.errno[name] === errno)
    return Object.assign(new Error(`${call} gave ${code ?? errno}`), { code })
  }
  return {
    seek(fd, from, what) {
      const offset = Number(lseek(fd, from, WHENCE[what]))
      if (offset >= 0) return offset
      const errno = koffi.errno()
      if (errno === ENXIO) return undefined
      throw systemError("lseek", errno)
    },
    copyRange: (from, to, offset, length) => offThread(copyFileRange, from, [offset], to, [offset], length, 0),
    reflink: async (from, to) => (await offThread(ioctl, to, FICLONE, from)) === 0,
    punchHole: async (fd, offset, length) =>
      (await offThread(fallocate, fd, PUNCH_HOLE_KEEP_SIZE, offset, length)) === 0,
    startWriteback: (fd, offset, length) => offThread(syncFileRange, fd, offset, length, SYNC_FILE_RANGE_WRITE),
    tryLockByte(fd, offset) {
      // struct flock: type and whence as shorts, then start and length in 64 bits each.
      const flock = new ArrayBuffer(32)
      new Int16Array(flock)[0] = F_WRLCK
      new BigInt64Array(flock).set([BigInt(offset), 1n], 1)
      if (fcntl(fd, F_OFD_SETLK, Buffer.from(flock)) === 0) return true
      const errno = koffi.errno()
      if (errno === EAGAIN || errno === EACCES) return false
      throw systemError("fcntl", errno)
    },
    memoryFile() {
      const fd = Number(memfdCreate("volguard", MFD_CLOEXEC))
      if (fd < 0) throw systemError("memfd_create", koffi.errno())
      return fd
    }
  }
}

/** The calls that lock a device, find holes and share extents are Linux's own. */
export function requireLinux(): void {
  if (process.platform === "linux" && process.arch !== "ia32" && process.arch !== "arm") return
  throw refusal({
    code: "KernelFeatureMissing",
    message: `The embedded store needs 64-bit Linux, and this is ${process.platform} on ${process.arch}.`,
    remedy: "Run in a Linux container or virtual machine, or use a LINSTOR controller as the store."
  })
}

let loading: Promise<Libc> | undefined

async function load(): Promise<Libc> {
  requireLinux()
  return bind((await import("koffi")).default)
}

/** Loads the native addon on first use, so that a command that only reads the catalog never pays for it. */
export const libc = (): Promise<Libc> => (loading ??= load())
