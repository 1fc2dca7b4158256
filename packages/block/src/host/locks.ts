import { createHash } from "node:crypto"
import { closeSync, mkdirSync, openSync } from "node:fs"
import { join } from "node:path"
import { libc } from "./libc.js"

/** A lock for each device, held by the kernel, so that it dies with its holder. */
export interface DeviceLocks {
  tryLock(id: string): Promise<boolean>
  unlock(id: string): void
  descriptorOf(id: string): number | undefined
  unlockAll(): void
}

/** Each device locks one byte of one empty file, so a kill leaves no lock file behind. */
export function deviceLocks(directory: string): DeviceLocks {
  const held = new Map<string, number>()
  // Closing, unlike unlocking, leaves the lock with any tool that inherited it and still runs.
  const unlock = (id: string): void => {
    const fd = held.get(id)
    held.delete(id)
    if (fd !== undefined) closeSync(fd)
  }
  return {
    async tryLock(id) {
      const system = await libc()
      if (held.has(id)) return false
      mkdirSync(directory, { recursive: true, mode: 0o700 })
      const fd = openSync(join(directory, "devices.lock"), "a+", 0o600)
      try {
        if (system.tryLockByte(fd, createHash("sha256").update(id).digest().readUIntBE(0, 6))) held.set(id, fd)
        return held.has(id)
      } finally {
        if (!held.has(id)) closeSync(fd)
      }
    },
    unlock,
    descriptorOf: (id) => held.get(id),
    unlockAll: () => [...held.keys()].forEach(unlock)
  }
}
