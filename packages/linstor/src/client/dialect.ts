import type { Properties, StoreCapabilities } from "@volguard/core"
import { isMarkerKey, LAYER_KINDS, MARKER_NAMESPACE, quoted } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ControllerVersion, VOLGUARD_GIT_HASH } from "../wire/index.js"
import type { Api } from "./api.js"

/** The program that answers the REST API. */
export interface LinstorServerInfo {
  readonly kind: "linstor" | "blockstor" | "volguard"
  /** The LINSTOR version that it gives. */
  readonly version: string
  readonly restApiVersion: string
}

/** How one kind of server differs from the others. */
export interface Dialect {
  readonly server: LinstorServerInfo
  readonly capabilities: StoreCapabilities
  /** Whether a caller may write this property of a definition. The others are the server's own, and are not shown. */
  readonly isCallers: (key: string) => boolean
}

/** What every part of the adapter works with. */
export interface Link extends Dialect {
  readonly api: Api
}

/** The first release that writes a snapshot's properties, and so our marker, together with the snapshot. */
const OLDEST_LINSTOR = "1.32.0"

const COMMON = {
  // Two runners may know one cluster by different addresses, and must still take the same lock.
  id: "linstor",
  layers: ["DRBD", "LUKS", "STORAGE"],
  conditionalWrites: false,
  copyOrder: "targetFirst",
  fillCopiesProperties: true,
  copiesNeedSnapshot: false,
  finishesRemovals: true,
  images: false
} satisfies StoreCapabilities

const tooOld = (version: string): PortError =>
  new PortError({
    reason: "Refused",
    code: "ControllerTooOld",
    message: `LINSTOR ${quoted(version)} cannot write a marker together with a snapshot.`,
    remedy: `Upgrade the controller to ${OLDEST_LINSTOR} or later.`
  })

/** Asks the controller what it is. */
export const discoverDialect = (api: Api): Effect.Effect<Dialect, PortError> =>
  Effect.gen(function* () {
    const { version, git_hash, rest_api_version } = yield* api.get("controller/version", ControllerVersion)
    const server = { version, restApiVersion: rest_api_version }
    if (git_hash === VOLGUARD_GIT_HASH) {
      const capabilities = { ...COMMON, finishesRemovals: false }
      return { server: { kind: "volguard", ...server }, capabilities, isCallers: () => true }
    }
    // A release build of blockstor has a commit in git_hash, as LINSTOR does. But only blockstor has a health route.
    if (git_hash === "blockstor" || (yield* api.statusOf("healthz")) === 204) {
      const capabilities = { ...COMMON, copyOrder: "fillCreatesTarget", copiesNeedSnapshot: true } as const
      return {
        server: { kind: "blockstor", ...server },
        capabilities,
        isCallers: (key) => !key.startsWith("Blockstor")
      }
    }
    if (version.localeCompare(OLDEST_LINSTOR, "en", { numeric: true }) < 0) return yield* tooOld(version)
    const writable = yield* api.get("resource-definitions/properties/info", Schema.Object)
    return {
      server: { kind: "linstor", ...server },
      capabilities: { ...COMMON, layers: LAYER_KINDS },
      isCallers: (key) => key.startsWith("Aux/") || Object.hasOwn(writable, key)
    }
  })

/**
 * Our own server runs the same operations, and guards the marker namespace for its own markers. There the client's
 * markers go in a namespace beside it, and the server's are not shown.
 */
const CLIENT_NAMESPACE = `${MARKER_NAMESPACE}-client`

const moved = (key: string, from: string, to: string): string =>
  key === from || key.startsWith(`${from}/`) ? `${to}${key.slice(from.length)}` : key

export const keyToWire = ({ server }: Dialect, key: string): string =>
  server.kind === "volguard" ? moved(key, MARKER_NAMESPACE, CLIENT_NAMESPACE) : key

export const propertiesToWire = (dialect: Dialect, properties: Properties): Properties =>
  Object.fromEntries(Object.entries(properties).map(([key, value]) => [keyToWire(dialect, key), value]))

/** Where the adapter keeps notes of its own. */
export const NOTE_NAMESPACE = `${MARKER_NAMESPACE}-note`

/** A caller's key in one of the adapter's namespaces would be read back as a marker or a note. */
export function checkKeys(properties: Properties = {}): Effect.Effect<void, PortError> {
  const isReserved = (key: string): boolean =>
    [CLIENT_NAMESPACE, NOTE_NAMESPACE].some((namespace) => `${key}/`.startsWith(`${namespace}/`))
  const key = Object.keys(properties).find(isReserved)
  if (key === undefined) return Effect.void
  const message = `The property ${quoted(key)} is in a namespace that the LINSTOR client keeps for itself.`
  const remedy = "Use a key in another namespace."
  return Effect.fail(new PortError({ reason: "Invalid", code: "ReservedProperty", message, remedy }))
}

/** What blockstor shows in place of a secret. Writing it back would destroy the secret. */
const REDACTED = "<redacted>"

export function propertiesFromWire(
  { server: { kind } }: Dialect,
  properties: Properties = {},
  isShown: (key: string) => boolean = () => true
): Properties {
  const shown = Object.entries(properties).filter(
    ([key, value]) =>
      isShown(key) &&
      !key.startsWith(`${NOTE_NAMESPACE}/`) &&
      !(kind === "blockstor" && value === REDACTED) &&
      !(kind === "volguard" && isMarkerKey(key))
  )
  if (kind !== "volguard") return Object.fromEntries(shown)
  return Object.fromEntries(shown.map(([key, value]) => [moved(key, CLIENT_NAMESPACE, MARKER_NAMESPACE), value]))
}
