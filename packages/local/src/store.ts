import { randomUUID } from "node:crypto"
import { LAYER_KINDS, quoted } from "@volguard/core/internal"
import type { PortError, Store } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import type { Sql } from "./catalog/connection.js"
import * as tables from "./catalog/tables.js"
import type { LocalContext } from "./context.js"
import { createDefinition, deleteDefinition, updateDefinition } from "./definitions.js"
import { fillVolumes, placeReplicas } from "./fill.js"
import { addVolumes, resizeVolume } from "./growth.js"
import { exportImage, importImage } from "./images.js"
import { getReadiness } from "./readiness.js"
import { createSnapshot, deleteSnapshot } from "./snapshots.js"
import { viewDefinition, viewSnapshot } from "./views.js"

type View<Row, A> = (context: LocalContext, row: Row) => Effect.Effect<A | undefined, PortError>

/** The store port over a catalog and its devices. */
export function catalogStore(context: LocalContext): Store {
  const { catalog } = context
  const get = <Row, A>(find: (sql: Sql) => Row | undefined, view: View<Row, A>) =>
    Effect.flatMap(catalog.read(find), (row) => (row === undefined ? Effect.succeed(undefined) : view(context, row)))
  const list = <Row, A>(select: (sql: Sql) => Row[], view: View<Row, A>) =>
    catalog.read(select).pipe(
      Effect.flatMap(Effect.forEach((row) => view(context, row))),
      Effect.map((views) => views.filter((found) => found !== undefined))
    )
  return {
    capabilities: {
      id: "local",
      layers: LAYER_KINDS.filter((kind) => context.devices.layers.includes(kind)),
      conditionalWrites: true,
      copyOrder: "targetFirst",
      fillCopiesProperties: false,
      copiesNeedSnapshot: false,
      finishesRemovals: false,
      images: true
    },
    getDefinition: (name) => get((sql) => tables.findDefinition(sql, name), viewDefinition),
    listDefinitions: (query) => list((sql) => tables.selectDefinitions(sql, query), viewDefinition),
    getSnapshot: (source, name) => get((sql) => tables.findSnapshot(sql, source, name), viewSnapshot),
    listSnapshots: (query) => list((sql) => tables.selectSnapshots(sql, query), viewSnapshot),
    getGroup: (name) => catalog.read((sql) => tables.findGroup(sql, name)),
    listGroups: (page) => catalog.read((sql) => tables.selectGroups(sql, page)),
    getReadiness: (needs) => getReadiness(context, needs),
    createDefinition: (definition) => createDefinition(context, definition),
    updateDefinition: (ref, change) => updateDefinition(context, ref, change),
    deleteDefinition: (ref) => deleteDefinition(context, ref),
    addVolumes: (ref, volumes) => addVolumes(context, ref, volumes),
    resizeVolume: (ref, volume) => resizeVolume(context, ref, volume),
    fillVolumes: (fill, reportBytes) => fillVolumes(context, fill, reportBytes),
    placeReplicas: (ref, placement) => placeReplicas(context, ref, placement),
    importImage: (ref, image, reportBytes) => importImage(context, ref, image, reportBytes),
    exportImage: (ref, number, path, reportBytes) => exportImage(context, ref, number, path, reportBytes),
    createSnapshot: (ref, name, properties, options) => createSnapshot(context, ref, name, properties, options),
    deleteSnapshot: (ref) => deleteSnapshot(context, ref),
    createGroup: ({ name, layers, properties }) =>
      catalog.write((sql) => {
        if (tables.findGroup(sql, name)) throw tables.alreadyExists(`group ${quoted(name)}`)
        tables.saveGroup(sql, { name, id: randomUUID(), layers, properties })
      }),
    deleteGroup: (name, id) =>
      catalog.writeToFree((sql) => {
        const group = tables.requireGroup(sql, name)
        if (group.id !== id || tables.selectDefinitions(sql, { group: name, limit: 1 }).length > 0) {
          throw tables.conflict(`Group ${quoted(name)} has volumes, or was deleted and made again.`)
        }
        tables.dropGroup(sql, group)
      })
  }
}
