import { existsSync, realpathSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { attachVolume, detachVolume } from "@volguard/local"
import { openStore, type StoreFlags } from "../backends/store.js"
import type { Handler } from "../shell/declare.js"

interface AttachFlags extends StoreFlags {
  readonly number?: number
  readonly mount?: string
}

/** The path as the kernel will report it, though its last folders may not exist yet. */
const canonical = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(canonical(dirname(path)), basename(path))

export const attachVolumeCommand: Handler<[name: string], AttachFlags> = async (invocation, [name], flags) => {
  const request = { name, number: flags.number, mountPoint: flags.mount && canonical(resolve(flags.mount)) }
  return invocation.perform(attachVolume(request), await openStore(invocation, flags))
}

export const detachVolumeCommand: Handler<[name: string], AttachFlags> = async (invocation, [name], { number }) =>
  invocation.perform(detachVolume({ name, number }), await openStore(invocation))
