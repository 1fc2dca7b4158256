import { parsePropertyEdits, type KeyValues, type PropertyEdits } from "@volguard/core"
import { parseKeyValuesName, parsePassphrase } from "@volguard/core/internal"
import * as Schema from "effect/Schema"
import * as Wire from "../../wire/index.js"
import { notImplemented, refuseFields } from "../body.js"
import { checkNodes, editsOf, hasProps, paged, passes, type Call, type Routes } from "../call.js"
import { acknowledged, found, type Reply } from "../replies.js"
import { nodeView, poolView } from "../views.js"

/** The release whose API this follows. python-linstor sends a clone's property edits only from API 1.26.0 on. */
const VERSION: Wire.ControllerVersion = {
  version: "1.33.3",
  rest_api_version: "1.27.0",
  git_hash: Wire.VOLGUARD_GIT_HASH,
  build_time: "1970-01-01T00:00:00Z"
}

const PASSPHRASE = "/v1/encryption/passphrase"

const keyValuesView = ({ name, properties }: KeyValues): Wire.KeyValueStore => ({ name, props: properties })

async function editController(call: Call, edits: PropertyEdits, status: number): Promise<Reply> {
  await call.admin.editControllerProperties(parsePropertyEdits(edits))
  return acknowledged(status, Wire.RetCode.Modified, "The controller's properties are changed.")
}

async function pools(call: Call): Promise<Reply> {
  const node = await call.admin.getNode()
  const shown = passes(call, "nodes", node.name) && hasProps(call) ? node.pools : []
  const views = shown.filter(({ name }) => passes(call, "storage_pools", name)).map((pool) => poolView(node, pool))
  return found(paged(call, views))
}

export const controllerRoutes = (): Routes => ({
  "GET /health": async (call) => found({ node: (await call.admin.getNode()).name }),

  "GET /v1/controller/version": async () => found(VERSION),

  "GET /v1/controller/properties": async (call) => found(await call.admin.getControllerProperties()),

  "POST /v1/controller/properties": async (call) =>
    editController(call, editsOf(await call.body(Wire.PropertyTriple)), 201),

  "DELETE /v1/controller/properties/:key{.+}": (call) => editController(call, { delete: [call.param("key")] }, 200),

  "GET /v1/nodes": async (call) => {
    const node = await call.admin.getNode()
    const shown = passes(call, "nodes", node.name) && hasProps(call) ? [node] : []
    return found(paged(call, shown).map((each) => nodeView(each, call.store.capabilities.layers)))
  },

  "GET /v1/nodes/:node": async (call) => {
    await checkNodes(call, [call.param("node")])
    return found(nodeView(await call.admin.getNode(), call.store.capabilities.layers))
  },

  "GET /v1/view/storage-pools": pools,

  "GET /v1/nodes/:node/storage-pools": async (call) => {
    await checkNodes(call, [call.param("node")])
    return pools(call)
  },

  "GET /v1/remotes": async () => found({ s3_remotes: [], linstor_remotes: [], ebs_remotes: [] }),

  "GET /v1/remotes/:kind{s3|linstor|ebs}": async () => found([]),

  "GET /v1/key-value-store": async (call) => found((await call.admin.listKeyValues()).map(keyValuesView)),

  // A name that holds no key is an empty store, since a store exists only through its keys.
  "GET /v1/key-value-store/:name": async (call) => {
    const name = parseKeyValuesName(call.param("name"))
    return found([keyValuesView((await call.admin.getKeyValues(name)) ?? { name, properties: {} })])
  },

  "PUT /v1/key-value-store/:name": async (call) => {
    const edits = parsePropertyEdits(editsOf(await call.body(Wire.PropertyTriple)))
    await call.admin.editKeyValues(parseKeyValuesName(call.param("name")), edits)
    return acknowledged(200, Wire.RetCode.Modified, "The key-value store is changed.")
  },

  "DELETE /v1/key-value-store/:name": async (call) => {
    await call.admin.removeKeyValues(parseKeyValuesName(call.param("name")))
    return acknowledged(200, Wire.RetCode.Deleted, "The key-value store is gone.")
  },

  [`GET ${PASSPHRASE}`]: async (call) => found({ status: await call.admin.getPassphraseState() }),

  [`POST ${PASSPHRASE}`]: async (call) => {
    const body = await call.body(Wire.Passphrase)
    refuseFields(body, "old_passphrase")
    await call.admin.createPassphrase(parsePassphrase(body.new_passphrase))
    await call.copies.sweep()
    return acknowledged(201, Wire.RetCode.Created, "The passphrase is set.")
  },

  [`PATCH ${PASSPHRASE}`]: async (call) => {
    await call.admin.enterPassphrase(parsePassphrase(await call.body(Schema.String)))
    await call.copies.sweep()
    return acknowledged(200, Wire.RetCode.Modified, "The passphrase is accepted.")
  },

  [`PUT ${PASSPHRASE}`]: () => {
    const remedy = "It is the key of every LUKS volume and snapshot. To change it, copy the data to a new store."
    throw notImplemented("changing the passphrase", remedy)
  }
})
