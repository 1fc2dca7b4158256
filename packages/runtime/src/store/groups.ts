import { parseName, type CreateGroupRequest, type DeleteGroupRequest } from "@volguard/core"
import { checkFields, decideGroup, decideGroupDeletion, parseGroupRequest } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { validated } from "../loop/define.js"
import type { Operation } from "../loop/operation.js"
import { defineStoreOperation } from "./define.js"
import type { Store } from "./port.js"

const MEMBERS_NAMED = 5

/** Makes a resource group. One that exists with the same layers and properties is done. */
export const createGroup = (request: CreateGroupRequest): Operation<Store> =>
  validated("create", () => {
    const group = parseGroupRequest(request)
    return defineStoreOperation({
      name: "create",
      lock: `group/${group.name}`,
      observe: (store) =>
        Effect.map(store.getGroup(group.name), (found) => ({ found, capabilities: store.capabilities })),
      decide: (observed) => decideGroup(group, observed)
    })
  })

/** Deletes a resource group that has no volumes. One that is already gone is done. */
export const deleteGroup = (request: DeleteGroupRequest): Operation<Store> =>
  validated("delete", () => {
    checkFields(request, ["name"])
    const name = parseName("group", request.name)
    return defineStoreOperation({
      name: "delete",
      lock: `group/${name}`,
      observe: (store, call) =>
        Effect.gen(function* () {
          const found = yield* store.getGroup(name)
          const members = found ? yield* store.listDefinitions({ group: name, limit: MEMBERS_NAMED }) : []
          return { found, firstId: call.first(found)?.id, members }
        }),
      decide: (observed) => decideGroupDeletion(name, observed)
    })
  })
