import { parseName } from "@volguard/core"
import {
  decideGroupChange,
  decideGroupDefinition,
  decideVolumeGroupAddition,
  decideVolumeGroupRemoval,
  parseGroupChange,
  parseVolumeNumber,
  type GroupRequest,
  type VolumeGroupRequest
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { validated } from "../loop/define.js"
import { defineCommand, readStackSupport, type AdminOperation, type AdminPorts } from "./define.js"

const observeGroup = (ports: AdminPorts, { name, layers }: GroupRequest) =>
  Effect.gen(function* () {
    const group = yield* ports.store.getGroup(name)
    const members = group && layers ? yield* ports.store.listDefinitions({ group: name }) : []
    return { ...(yield* readStackSupport(ports)), group, members }
  })

export const defineGroup = (request: GroupRequest): AdminOperation =>
  validated("define", () => {
    const checked = parseGroupChange(request)
    return defineCommand({
      name: "define",
      observe: (ports) => observeGroup(ports, checked),
      decide: (observed) => decideGroupDefinition(checked, observed),
      endsWith: "CreateGroup"
    })
  })

export const modifyGroup = (request: GroupRequest): AdminOperation =>
  validated("modify", () => {
    const checked = parseGroupChange(request)
    return defineCommand({
      name: "modify",
      observe: (ports) => observeGroup(ports, checked),
      decide: (observed) => decideGroupChange(checked, observed),
      endsWith: "ReplaceGroup"
    })
  })

const changeVolumeGroups = (request: VolumeGroupRequest, decide: typeof decideVolumeGroupAddition): AdminOperation =>
  validated("modify", () => {
    const name = parseName("group", request.name)
    const number = request.number === undefined ? undefined : parseVolumeNumber(request.number)
    return defineCommand({
      name: "modify",
      observe: ({ store }) => store.getGroup(name),
      decide: (group) => decide({ name, number }, group),
      endsWith: "ReplaceGroup"
    })
  })

export const addVolumeGroup = (request: VolumeGroupRequest): AdminOperation =>
  changeVolumeGroups(request, decideVolumeGroupAddition)

export const removeVolumeGroup = (request: VolumeGroupRequest): AdminOperation =>
  changeVolumeGroups(request, decideVolumeGroupRemoval)
