import { createHash, randomBytes } from "node:crypto"
import { closeSync, ftruncateSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync, writeSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import { openBlockDevices } from "@volguard/block"
import type { Outcome } from "@volguard/core"
import { openLocalStore, type LocalStoreLayerOptions } from "@volguard/local"
import type { BlockDevices, Operation, Store } from "@volguard/runtime"
import { promised, run } from "@volguard/runtime/promise"
import { expect, onTestFinished } from "vitest"

export const MIB = 1024 * 1024

/** A folder that goes when the test ends. */
export function scratch(): string {
  const directory = mkdtempSync(join(tmpdir(), "volguard-store-"))
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }))
  return directory
}

/** Writes a file of `sizeMiB` that is one hole, but for a random mebibyte at each of `dataAtMiB`. */
export function sparseImage(file: string, sizeMiB: number, dataAtMiB: readonly number[]): string {
  const descriptor = openSync(file, "w")
  ftruncateSync(descriptor, sizeMiB * MIB)
  for (const at of dataAtMiB) writeSync(descriptor, randomBytes(MIB), 0, MIB, at * MIB)
  closeSync(descriptor)
  return file
}

export const checksum = (file: string): string => createHash("sha1").update(readFileSync(file)).digest("hex")

export interface WorkshopOptions extends Omit<LocalStoreLayerOptions, "directory"> {
  readonly wrap?: (devices: BlockDevices) => BlockDevices
}

/** The embedded store on real files, laid out as the command line has it. */
export function openWorkshop(directory: string, { wrap = (devices) => devices, ...options }: WorkshopOptions = {}) {
  const devices = openBlockDevices({ directory: join(directory, "volumes"), luks: { pbkdf2Iterations: 1000 } })
  const store = openLocalStore({ directory, devices: wrap(devices), ...options })
  const reads = promised<Store>(store)
  const go = (operation: Operation<Store>): Promise<Outcome> => run(operation, { store })
  return {
    store,
    reads,
    go,
    async finish(operation: Operation<Store>): Promise<Outcome> {
      const outcome = await go(operation)
      expect(outcome, outcome.message).toMatchObject({ outcome: "done" })
      return outcome
    },
    async pathOf(name: string): Promise<string> {
      const path = (await reads.getDefinition(name))?.volumes[0]?.path
      if (path === undefined) throw new Error(`${name} has no file.`)
      return path
    },
    /** Every file in the store that is not the catalog's or the lock. */
    files: (): string[] =>
      readdirSync(directory, { recursive: true, encoding: "utf8" })
        .map((path) => basename(path))
        .filter((name) => !/^(volumes|devices\.lock|catalog\.(db|db-wal|db-shm|reserve))$/.test(name))
        .sort(),
    async close(): Promise<void> {
      await store.close()
      await devices.close()
    }
  }
}

export type Workshop = ReturnType<typeof openWorkshop>

/** As {@link openWorkshop}, closed when the test ends. */
export function workshop(directory: string, options?: WorkshopOptions): Workshop {
  const opened = openWorkshop(directory, options)
  onTestFinished(() => opened.close())
  return opened
}
