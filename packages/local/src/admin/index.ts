import { existsSync, statfsSync } from "node:fs"
import { dirname } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { applyPropertyEdits, type KeyValues, type Properties, type StoreNode } from "@volguard/core"
import { foldName, quoted } from "@volguard/core/internal"
import { PortError, type StoreAdmin } from "@volguard/runtime"
import { messageOf } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import type { Sql } from "../catalog/connection.js"
import { conflict, requireGroup, saveGroup } from "../catalog/tables.js"
import type { LocalContext } from "../context.js"
import { editVolume, removeReplica, removeVolume } from "../definitions.js"
import { createPassphrase, enterPassphrase, getPassphraseState } from "./passphrase.js"
import { dropSetting, findSetting, saveSetting, selectSettings } from "./settings.js"

/** A store's directory is only made by its first write. */
const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)))

const getNode = ({ directory, node }: LocalContext): Effect.Effect<StoreNode, PortError> =>
  Effect.try({
    try: () => {
      const { bsize, bavail, blocks } = statfsSync(nearestExisting(directory), { bigint: true })
      const pool = { name: "DfltStorPool", kind: "FILE_THIN", freeBytes: bavail * bsize, totalBytes: blocks * bsize }
      return { name: node, pools: [pool] }
    },
    catch: (cause) =>
      new PortError({ reason: "Failed", message: `Cannot measure ${quoted(directory)}: ${messageOf(cause)}.` })
  })

const controllerProperties = (sql: Sql): Properties => findSetting(sql, "controller", "properties") ?? {}

const findKeyValues = (sql: Sql, name: string): KeyValues | undefined => findSetting(sql, "key-values", foldName(name))

/** The store admin port of the embedded store. */
export function localAdmin(context: LocalContext): StoreAdmin {
  const { catalog } = context
  return {
    getNode: () => getNode(context),

    getControllerProperties: () => catalog.read(controllerProperties),
    editControllerProperties: (edits) =>
      catalog.write((sql) =>
        saveSetting(sql, "controller", "properties", applyPropertyEdits(controllerProperties(sql), edits))
      ),
    listKeyValues: () => catalog.read((sql) => selectSettings(sql, "key-values")),
    getKeyValues: (name) => catalog.read((sql) => findKeyValues(sql, name)),
    editKeyValues: (name, edits) =>
      catalog.write((sql) => {
        const found = findKeyValues(sql, name) ?? { name, properties: {} }
        const properties = applyPropertyEdits(found.properties, edits)
        if (Object.keys(properties).length === 0) dropSetting(sql, "key-values", foldName(name))
        else saveSetting(sql, "key-values", foldName(name), { ...found, properties })
      }),
    removeKeyValues: (name) => catalog.writeToFree((sql) => dropSetting(sql, "key-values", foldName(name))),

    replaceGroup: (seen, { layers, properties }) =>
      catalog.write((sql) => {
        const found = requireGroup(sql, seen.name)
        if (!isDeepStrictEqual([found.id, found.layers, found.properties], [seen.id, seen.layers, seen.properties])) {
          throw conflict(`Group ${quoted(seen.name)} has changed since it was read.`)
        }
        saveGroup(sql, { ...found, layers, properties })
      }),
    editVolumeProperties: (ref, number, edits) =>
      Effect.asVoid(
        editVolume(context, ref, number, ({ properties = {} }) => ({
          properties: applyPropertyEdits(properties, edits)
        }))
      ),
    removeVolume: (ref, number) => removeVolume(context, ref, number),
    removeReplica: (ref) => removeReplica(context, ref),

    getPassphraseState: () => getPassphraseState(context),
    createPassphrase: (passphrase) => createPassphrase(context, passphrase),
    enterPassphrase: (passphrase) => enterPassphrase(context, passphrase)
  }
}
