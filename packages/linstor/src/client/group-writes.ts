import type { NewGroup } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import type { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import type { ResourceGroup } from "../wire/index.js"
import { route } from "./api.js"
import { checkKeys, propertiesToWire, type Link } from "./dialect.js"
import { conflict } from "./errors.js"
import { newName } from "./obstacles.js"
import { creating, existingGroup } from "./preconditions.js"
import { getGroup } from "./reads.js"

export const createGroup = (link: Link, { name, layers, properties }: NewGroup): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    yield* checkKeys(properties)
    const body: ResourceGroup = {
      name: yield* newName(link, name),
      props: propertiesToWire(link, properties),
      ...(layers && { select_filter: { layer_stack: layers } })
    }
    yield* creating(`The group ${quoted(name)}`, link.api.write("POST", "resource-groups", body), getGroup(link, name))
    if (link.server.kind !== "linstor" || Object.keys(properties).length === 0) return
    // LINSTOR accepts properties in a create, and drops them.
    const path = route`resource-groups/${name}`
    yield* Effect.tapError(link.api.write("PUT", path, { override_props: body.props }), ({ reason }) =>
      reason === "Invalid" ? link.api.write("DELETE", path) : Effect.void
    )
  })

export const deleteGroup = (link: Link, name: string, id: string): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const group = yield* existingGroup(link, name)
    if (group.id !== id) return yield* conflict(`The group ${quoted(name)} was deleted and made again.`)
    yield* link.api.write("DELETE", route`resource-groups/${group.name}`)
  })
