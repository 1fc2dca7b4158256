import { existsSync } from "node:fs"
import process from "node:process"
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import type { Journal, Store } from "@volguard/runtime"
import type { GlobalOptions } from "../shell/declare.js"
import { EXIT_STATUS } from "../shell/exit-status.js"
import type { Invocation } from "../shell/invocation.js"

/** The flags that say how to open a store. */
export interface StoreFlags {
  readonly keyFile?: string
  readonly journal?: string
}

export interface OpenStore {
  readonly store: Store
  readonly journal?: Journal
}

const misplaced = (flag: string, kind: string, remedy: string): InvalidInputError =>
  new InvalidInputError("FlagNotApplicable", `${flag} does not apply to ${kind}.`, remedy)

export const isControllerUrl = (location: string): boolean => /^[a-z][a-z0-9+]*:\/\//i.test(location)

export const namesCluster = ({ kubeconfig, context, namespace }: GlobalOptions): boolean =>
  (kubeconfig ?? context ?? namespace) !== undefined

export function storeLocation({ globals }: Invocation): string {
  const { store } = globals
  if (!store) {
    const remedy =
      "Give --store DIR for the embedded store or --store URL for a LINSTOR controller, or set VOLGUARD_STORE."
    const hint = namesCluster(globals) ? " A claim in a cluster is written pvc/NAME." : ""
    throw new InvalidInputError("StoreNeeded", "No store is named.", remedy + hint)
  }
  // It would otherwise become a new folder of that name.
  if (/^[^/]+:\d{1,5}$/.test(store)) {
    const remedy = `Write ${quoted(`http://${store}`)} for a LINSTOR controller, or ${quoted(`./${store}`)} for a folder.`
    throw new InvalidInputError("StoreNeeded", `The store ${quoted(store)} could be an address or a folder.`, remedy)
  }
  return store
}

/** A store that was never written to reads as empty, so a mistyped path must not pass for "nothing is there". */
const noteIfAbsent = (invocation: Invocation, directory: string): unknown =>
  invocation.use({
    close() {
      if (!existsSync(directory) && process.exitCode !== EXIT_STATUS.malformed) {
        invocation.note(`Note: the store ${quoted(directory)} does not exist. Check --store, unless it is a new one.`)
      }
      return Promise.resolve()
    }
  })

/** Opens what `--store` names, and loads only that backend. */
export async function openStore(invocation: Invocation, flags: StoreFlags = {}): Promise<OpenStore> {
  const location = storeLocation(invocation)
  if (!isControllerUrl(location)) {
    if (flags.journal !== undefined)
      throw misplaced("--journal", "the embedded store", "Leave it out: the store has its own.")
    const { openLocal } = await import("./local.js")
    const store = await openLocal(invocation, location, { keyFile: flags.keyFile })
    noteIfAbsent(invocation, location)
    return { store, journal: store.journal }
  }
  if (flags.keyFile !== undefined) {
    throw misplaced("--key-file", "a LINSTOR controller", "Enter the master passphrase on the controller instead.")
  }
  const { openLinstor } = await import("./linstor.js")
  const store = await openLinstor(invocation, location)
  const directory = flags.journal ?? process.env.VOLGUARD_JOURNAL
  if (!directory) return { store }
  const { openLocal } = await import("./local.js")
  return { store, journal: (await openLocal(invocation, directory)).journal }
}
