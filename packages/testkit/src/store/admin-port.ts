import {
  applyPropertyEdits,
  type Definition,
  type DefinitionRef,
  type KeyValues,
  type Properties
} from "@volguard/core"
import { foldName, quoted } from "@volguard/core/internal"
import { PortError, type StoreAdmin } from "@volguard/runtime"
import { passphraseExists, passphraseUnset, wrongPassphrase } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import type { StoreBackend } from "./backend.js"
import { failure, paged } from "./state.js"

/** The key of a simulated store's LUKS volumes. */
export interface SimulatedKey {
  passphrase: string | undefined
}

const POOL = { name: "DfltStorPool", kind: "FILE_THIN", freeBytes: 2n ** 40n, totalBytes: 2n ** 40n }

const attempt = <A>(work: () => A): Effect.Effect<A, PortError> =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(work())
    } catch (error) {
      return error instanceof PortError ? Effect.fail(error) : Effect.die(error)
    }
  })

/** The store admin port of a simulated store, on one node. */
export function simulatedAdminPort(backend: StoreBackend, node: string, key: SimulatedKey): StoreAdmin {
  const { state } = backend
  const keyValues = new Map<string, KeyValues>()
  let controllerProperties: Properties = {}

  function idle(ref: DefinitionRef): Definition {
    const found = backend.pinned(ref)
    if (!found.deleting && !found.replicas.some(({ inUse }) => inUse)) return found
    throw failure("Conflict", `Volume ${quoted(ref.name)} is in use, or is being deleted.`)
  }
  function requireVolume({ name, volumes }: Definition, number: number): void {
    if (!volumes.some((volume) => volume.number === number)) {
      throw failure("NotFound", `${quoted(name)} has no volume ${number}.`)
    }
  }

  return {
    getNode: () => Effect.succeed({ name: node, pools: [POOL] }),

    getControllerProperties: () => attempt(() => controllerProperties),
    editControllerProperties: (edits) =>
      attempt(() => void (controllerProperties = applyPropertyEdits(controllerProperties, edits))),
    listKeyValues: () => attempt(() => paged(keyValues, () => true, {})),
    getKeyValues: (name) => attempt(() => keyValues.get(foldName(name))),
    editKeyValues: (name, edits) =>
      attempt(() => {
        const found = keyValues.get(foldName(name)) ?? { name, properties: {} }
        const properties = applyPropertyEdits(found.properties, edits)
        if (Object.keys(properties).length === 0) keyValues.delete(foldName(name))
        else keyValues.set(foldName(name), { ...found, properties })
      }),
    removeKeyValues: (name) => attempt(() => void keyValues.delete(foldName(name))),

    replaceGroup: (seen, { layers, properties }) =>
      attempt(() => {
        const found = state.groups.get(foldName(seen.name))
        if (found === undefined) throw failure("NotFound", `There is no group ${quoted(seen.name)}.`)
        const [now, then] = [found, seen].map((group) => JSON.stringify([group.id, group.layers, group.properties]))
        if (now !== then) throw failure("Conflict", `Group ${quoted(seen.name)} has changed since it was read.`)
        state.groups.set(foldName(seen.name), { ...found, layers, properties })
      }),
    editVolumeProperties: (ref, number, edits) =>
      attempt(() => {
        const found = backend.pinned(ref)
        requireVolume(found, number)
        const volumes = found.volumes.map((volume) =>
          volume.number === number
            ? { ...volume, properties: applyPropertyEdits(volume.properties ?? {}, edits) }
            : volume
        )
        state.save({ ...found, volumes })
      }),
    removeVolume: (ref, number) =>
      attempt(() => {
        const found = idle(ref)
        requireVolume(found, number)
        // A new map, because snapshots share the old one.
        state.contents.set(found.id, new Map([...(state.contents.get(found.id) ?? [])].filter(([at]) => at !== number)))
        state.save({ ...found, volumes: found.volumes.filter((volume) => volume.number !== number) })
      }),
    removeReplica: (ref) =>
      attempt(() => {
        const found = idle(ref)
        state.contents.delete(found.id)
        state.save({ ...found, replicas: [], data: "none" })
      }),

    getPassphraseState: () => attempt(() => (key.passphrase === undefined ? "unset" : "unlocked")),
    createPassphrase: (passphrase) =>
      attempt(() => {
        if (key.passphrase !== undefined) throw passphraseExists()
        key.passphrase = passphrase
      }),
    enterPassphrase: (passphrase) =>
      attempt(() => {
        if (key.passphrase === undefined) throw passphraseUnset()
        if (key.passphrase !== passphrase) throw wrongPassphrase()
      })
  }
}
