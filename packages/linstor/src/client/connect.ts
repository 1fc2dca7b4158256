import { InvalidInputError } from "@volguard/core"
import { PortError, Store } from "@volguard/runtime"
import { messageOf } from "@volguard/runtime/internal"
import { call } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { openApi } from "./api.js"
import {
  addVolumes,
  createDefinition,
  deleteDefinition,
  placeReplicas,
  resizeVolume,
  updateDefinition
} from "./definition-writes.js"
import { discoverDialect, type Link, type LinstorServerInfo } from "./dialect.js"
import { fillVolumes } from "./fill.js"
import { createGroup, deleteGroup } from "./group-writes.js"
import { refusal, unsupported } from "./obstacles.js"
import type { LinstorOptions } from "./options.js"
import { getReadiness } from "./readiness.js"
import {
  getDefinition,
  getDefinitionId,
  getGroup,
  getSnapshot,
  listDefinitions,
  listGroups,
  listSnapshots
} from "./reads.js"
import { resolveSettings } from "./settings.js"
import { createSnapshot, deleteSnapshot } from "./snapshot-writes.js"
import { openTransport } from "./transport.js"

/** The store port on a LINSTOR controller. */
export interface LinstorStore extends Store {
  /** What answered when the connection was made. */
  readonly server: LinstorServerInfo
  /** Drops the connections. A call still under way fails. */
  close(): Promise<void>
}

const noImages = (): Effect.Effect<never, PortError> =>
  refusal(unsupported("The REST API carries no volume data.", "Attach the volume on a node, and copy the image there."))

const storeOn = (link: Link): Store => ({
  capabilities: link.capabilities,
  getDefinition: (name) => getDefinition(link, name),
  getDefinitionId: (name) => getDefinitionId(link, name),
  listDefinitions: (query) => listDefinitions(link, query),
  getSnapshot: (source, name) => getSnapshot(link, source, name),
  listSnapshots: (query) => listSnapshots(link, query),
  getGroup: (name) => getGroup(link, name),
  listGroups: (page) => listGroups(link, page),
  getReadiness: (needs) => getReadiness(link, needs),
  createDefinition: (definition) => createDefinition(link, definition),
  updateDefinition: (ref, change) => updateDefinition(link, ref, change),
  deleteDefinition: (ref) => deleteDefinition(link, ref),
  addVolumes: (ref, volumes) => addVolumes(link, ref, volumes),
  resizeVolume: (ref, volume) => resizeVolume(link, ref, volume),
  fillVolumes: (fill) => fillVolumes(link, fill),
  placeReplicas: (ref, placement) => placeReplicas(link, ref, placement),
  importImage: noImages,
  exportImage: noImages,
  createSnapshot: (ref, name, properties) => createSnapshot(link, ref, name, properties),
  deleteSnapshot: (ref) => deleteSnapshot(link, ref),
  createGroup: (group) => createGroup(link, group),
  deleteGroup: (name, id) => deleteGroup(link, name, id)
})

/**
 * Connects to LINSTOR, blockstor or `volguard serve`, and finds out which of them it is.
 *
 * The REST API has no conditional write. Where two runners may work on one volume, give the operation a `journal`
 * that they share.
 *
 * @throws `InvalidInputError` for a bad address or credentials.
 * @throws `PortError` if no controller answers, or it cannot be used safely.
 */
export async function connectLinstor(options: LinstorOptions = {}): Promise<LinstorStore> {
  const settings = resolveSettings(options)
  const transport = openTransport(settings)
  try {
    const api = openApi(transport, settings.pageSize)
    const dialect = await call(discoverDialect(api), { signal: options.signal })
    return { ...storeOn({ ...dialect, api }), server: dialect.server, close: transport.close }
  } catch (error) {
    await transport.close()
    throw error
  }
}

/** {@link connectLinstor} as a Layer, which closes the connections with its scope. */
export const linstorLayer = (options: LinstorOptions = {}): Layer.Layer<Store, InvalidInputError | PortError> =>
  Layer.scoped(
    Store,
    Effect.acquireRelease(
      Effect.tryPromise({
        try: () => connectLinstor(options),
        catch: (cause) =>
          cause instanceof InvalidInputError || cause instanceof PortError
            ? cause
            : new PortError({ reason: "Unavailable", message: messageOf(cause) })
      }),
      (store) => Effect.promise(() => store.close())
    )
  )
