import { InvalidInputError, type Leftover } from "@volguard/core"
import { checkFields, parseNamespace, parseText, quoted } from "@volguard/core/internal"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { cleanupClaimFill, listClaimFillLeftovers } from "../claim-fill/internal.js"
import { Cluster } from "../cluster/port.js"
import { checking } from "../controller/checking.js"
import {
  cleanupCsiExpansion,
  cleanupExpansion,
  listCsiExpansionLeftovers,
  listExpansionLeftovers
} from "../expansion/internal.js"
import { Journal } from "../journal/port.js"
import { validated } from "../loop/define.js"
import { fromPass, passOf, type Operation, type Pass } from "../loop/operation.js"
import { cleanupMirror, listMirrorLeftovers } from "../mirror/internal.js"
import { PortError } from "../ports/port-error.js"
import { cleanupRebuild, listRebuildLeftovers } from "../rebuild/internal.js"
import { cleanupStore, listStoreLeftovers } from "../store/internal.js"
import { Store } from "../store/port.js"

/** The request of {@link listLeftovers}. */
export interface LeftoversRequest {
  /** Needed with a cluster. */
  readonly namespace?: string
  /** Only what these operations left, for a caller that may not read what the others use. */
  readonly operations?: readonly ("clone" | "restore" | "expand" | "mirror" | "rebuild")[]
}

/** The request of {@link cleanup}. */
export interface CleanupRequest {
  /** The `name` of a leftover. */
  readonly id: string
  /** Needed for a leftover in a cluster. */
  readonly namespace?: string
}

type AnyPort = Store | Journal | Cluster
type Home = "store" | "journal" | "cluster"

/** Where some operations leave things, and how to list and clear them. */
interface Area {
  readonly home: Home
  readonly ids: RegExp
  readonly operations: readonly string[]
  readonly list: (namespace: string) => Effect.Effect<readonly Leftover[], PortError, AnyPort>
  readonly cleanup: (request: Required<CleanupRequest>) => Operation<AnyPort>
}

const AREAS: readonly Area[] = [
  {
    home: "store",
    ids: /^(volume|snapshot|store-lock)\//,
    operations: ["clone", "restore", "expand"],
    list: () => listStoreLeftovers,
    cleanup: cleanupStore
  },
  {
    home: "journal",
    ids: /^expand\/csi\//,
    operations: ["expand"],
    list: () => listCsiExpansionLeftovers,
    cleanup: cleanupCsiExpansion
  },
  {
    home: "cluster",
    ids: /^pvc\//,
    operations: ["clone", "restore"],
    list: (namespace) => listClaimFillLeftovers({ namespace }),
    cleanup: cleanupClaimFill
  },
  {
    home: "cluster",
    ids: /^expand\/sts\//,
    operations: ["expand"],
    list: (namespace) => listExpansionLeftovers({ namespace }),
    cleanup: cleanupExpansion
  },
  { home: "cluster", ids: /^mirror\//, operations: ["mirror"], list: listMirrorLeftovers, cleanup: cleanupMirror },
  {
    home: "cluster",
    // A rebuild's id is the caller's own, and never holds a slash.
    ids: /^[^/]+$/,
    operations: ["rebuild"],
    list: (namespace) => listRebuildLeftovers({ namespace }),
    cleanup: cleanupRebuild
  }
]

function areaOf(id: string): Area {
  const area = AREAS.find(({ ids }) => ids.test(id))
  if (area) return area
  throw new InvalidInputError(
    "InvalidLeftoverId",
    `${quoted(id)} is not the id of a leftover.`,
    "Give a name that the list of leftovers shows."
  )
}

/** Which port holds the leftover `id`. */
export const homeOfLeftover = (id: string): Home => areaOf(id).home

const isGiven = (context: Context.Context<never>, home: Home): boolean =>
  context.unsafeMap.has({ store: Store, journal: Journal, cluster: Cluster }[home].key)

const portNeeded = (message: string, remedy: string): PortError =>
  new PortError({ reason: "Invalid", code: "PortNeeded", message, remedy })

/** A misspelling must not read as "nothing is left". */
function checkScope(namespace: string, operations: readonly string[] = []): void {
  if (namespace !== "") parseNamespace(namespace)
  const known = [...new Set(AREAS.flatMap((area) => area.operations))]
  const unknown = operations.find((operation) => !known.includes(operation))
  if (unknown === undefined) return
  throw new InvalidInputError(
    "BadUsage",
    `There is no operation ${quoted(unknown)}.`,
    `Name any of ${known.join(", ")}.`
  )
}

const withNarrowingAdvice = (error: PortError): PortError =>
  error.reason === "Forbidden"
    ? new PortError({
        reason: error.reason,
        code: error.code,
        message: error.message,
        remedy: "Grant that access, or ask only for the operations that this account runs (--operation)."
      })
    : error

/**
 * Lists what unfinished operations have left on the ports that it is given: any of a store, a journal and a cluster.
 * The list is whole, or the call fails.
 */
export const listLeftovers = (request: LeftoversRequest = {}): Effect.Effect<readonly Leftover[], PortError> =>
  Effect.gen(function* () {
    const { namespace = "", operations } = request
    const context = yield* Effect.context<never>()
    const given = AREAS.filter(({ home }) => isGiven(context, home))
    if (given.length === 0)
      return yield* portNeeded("There is nowhere to look for leftovers.", "Give a store, a journal or a cluster.")
    if (isGiven(context, "cluster") !== (namespace !== "")) {
      return yield* portNeeded(
        "Leftovers in a cluster need both the cluster and a namespace.",
        "Give both, or neither."
      )
    }
    yield* Effect.mapError(
      checking(() => checkScope(namespace, operations)),
      ({ code, message, remedy }) => new PortError({ reason: "Invalid", code, message, remedy })
    )
    const isWanted = (operation: string): boolean => operations?.some((wanted) => wanted === operation) ?? true
    const lists = given.filter((area) => area.operations.some(isWanted)).map((area) => area.list(namespace))
    const found = yield* Effect.provide(Effect.all(lists), context as Context.Context<AnyPort>)
    // Expansion and rebuild share a lock, so both may list it.
    const distinct = new Map(found.flat().map((leftover) => [`${leftover.name}\n${leftover.message}`, leftover]))
    return [...distinct.values()].filter(({ operation }) => isWanted(operation))
  }).pipe(Effect.mapError(withNarrowingAdvice))

/**
 * Gives an unfinished operation up, and clears away what it left. It needs the port that the leftover was listed on.
 * Whatever has finished in the meantime is left alone.
 */
export const cleanup = (request: CleanupRequest): Operation =>
  validated("cleanup", () => {
    checkFields(request, ["id", "namespace"])
    const { namespace } = request
    const id = parseText("id", request.id)
    const area = areaOf(id)
    const pass = passOf(area.cleanup({ id, namespace: area.home === "cluster" ? parseNamespace(namespace ?? "") : "" }))
    return fromPass("cleanup", (session) =>
      Effect.flatMap(Effect.context<never>(), (context) =>
        isGiven(context, area.home)
          ? (pass as Pass<never>)(session)
          : portNeeded(
              `The leftover ${quoted(id)} would be in a ${area.home}, and none was given.`,
              `Give the ${area.home}.`
            )
      )
    )
  })
