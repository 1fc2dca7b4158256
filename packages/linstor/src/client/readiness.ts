import { sameName, type StoreNeeds, type StoreReadiness } from "@volguard/core"
import { foldName, quoted } from "@volguard/core/internal"
import type { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { PassphraseStatus, type Node, type StoragePool } from "../wire/index.js"
import type { Link } from "./dialect.js"
import { NODES, POOLS } from "./listings.js"
import { filesystemObstacle, nameObstacle, replicaObstacle, unsupported } from "./obstacles.js"
import { getDefinition } from "./reads.js"
import { hasFlag } from "./replicas.js"

const ControllerProperties = Schema.Record({ key: Schema.String, value: Schema.Unknown })

const hasKey = ({ api, server }: Link): Effect.Effect<boolean, PortError> =>
  server.kind === "blockstor"
    ? Effect.map(api.get("controller/properties", ControllerProperties), (all) =>
        Boolean(all["DrbdOptions/EncryptPassphrase"])
      )
    : Effect.map(api.get("encryption/passphrase", PassphraseStatus), ({ status }) => status === "unlocked")

function canHold(node: Node, pools: readonly StoragePool[], { layers, pool }: StoreNeeds): boolean {
  const offered = node.resource_layers?.map(foldName) ?? []
  return (
    node.connection_status === "ONLINE" &&
    !hasFlag(node, "DELETE", "EVICTED", "EVACUATE") &&
    (offered.length === 0 || layers.every((layer) => offered.includes(layer))) &&
    pools.some(
      ({ node_name = "", provider_kind, storage_pool_name }) =>
        sameName(node_name, node.name) &&
        provider_kind !== "DISKLESS" &&
        (pool === undefined || sameName(storage_pool_name, pool))
    )
  )
}

/** A clone goes through a snapshot. Finding out now that there can be none spares a half-made target. */
const snapshotObstacle = (link: Link, source: string, pools: readonly StoragePool[]) =>
  Effect.map(getDefinition(link, source), (definition) => {
    const unable = pools.find(
      ({ node_name = "", storage_pool_name, supports_snapshots }) =>
        supports_snapshots === false &&
        definition?.replicas.some(
          ({ node, pool = "", diskless }) => !diskless && sameName(node, node_name) && sameName(pool, storage_pool_name)
        )
    )
    return (
      unable &&
      unsupported(
        `${quoted(source)} lies in the pool ${quoted(unable.storage_pool_name)}, which cannot take snapshots.`,
        "Keep the volume in a thin LVM or ZFS pool, or a file pool on a filesystem with reflinks."
      )
    )
  })

export const getReadiness = (link: Link, needs: StoreNeeds): Effect.Effect<StoreReadiness, PortError> =>
  Effect.gen(function* () {
    const [nodes, pools, isUnlocked] = yield* Effect.all(
      [
        link.api.list(NODES),
        // Uncached, the controller asks every satellite for its free space, which nothing here depends on.
        link.api.list(POOLS, { cached: "true" }),
        needs.layers.includes("LUKS") ? hasKey(link) : Effect.succeed(true)
      ],
      { concurrency: "unbounded" }
    )
    const { name, layers, replicas = 1, source, snapshot } = needs
    const obstacle =
      filesystemObstacle(needs.filesystem) ??
      replicaObstacle(replicas, layers) ??
      (name === undefined ? undefined : nameObstacle(link, name)) ??
      (source === undefined || snapshot !== undefined ? undefined : yield* snapshotObstacle(link, source, pools))
    return {
      nodes: nodes.flatMap((node) => (canHold(node, pools, needs) ? [node.name] : [])),
      key: isUnlocked ? "available" : "missing",
      ...(obstacle && { obstacle })
    }
  })
