import type { Kind } from "@volguard/core"
import { adminOf, type ClusterAdmin } from "../admin.js"
import type { ApiServer } from "../api/server.js"
import type { ClusterActor } from "./actor.js"

/** The cluster's actors. Each method that takes a name throws for an unknown one. */
export interface ClusterActors {
  /** The actors that are switched on. */
  readonly names: readonly string[]
  /** Lets one actor make one move, even if it is switched off. */
  step(name: string): string | undefined
  /** Lets those that are switched on move until none has anything to do. Gives the moves. */
  settle(): readonly string[]
  switchOff(...names: string[]): void
  switchOn(...names: string[]): void
  /** Adds an actor, or takes the place of the one with its name. */
  add(actor: ClusterActor): void
}

interface Member {
  readonly actor: ClusterActor
  readonly admin: ClusterAdmin
  /** The actor's kinds as the server has registered them. */
  readonly watches: readonly Kind[] | undefined
  on: boolean
  /** The revision at which it last had nothing to do. */
  idleAt: number
}

const MAX_ROUNDS = 10_000

export function castOf(server: ApiServer): ClusterActors {
  const { tables } = server
  const members = new Map<string, Member>()
  let names: readonly string[] = []

  function memberOf(name: string): Member {
    const member = members.get(name)
    if (!member) throw new Error(`No actor is called ${name}. Choose from: ${[...members.keys()].join(", ")}.`)
    return member
  }

  function turn(chosen: readonly string[], on: boolean): void {
    for (const name of chosen) Object.assign(memberOf(name), { on, idleAt: -1 })
    names = [...members.keys()].filter((name) => memberOf(name).on)
  }

  function step(name: string): string | undefined {
    const member = memberOf(name)
    const { actor, idleAt } = member
    if (actor.watches && idleAt === tables.revision) return undefined
    const unchanged = member.watches?.every((kind) => tables.revisionOf(kind) <= idleAt)
    const move = unchanged ? undefined : actor.step(member.admin)
    if (move === undefined) member.idleAt = tables.revision
    return move
  }

  return {
    get names() {
      return names
    },
    step,
    settle() {
      const moves: string[] = []
      for (let round = 0; round < MAX_ROUNDS; round++) {
        const before = moves.length
        for (const name of names) {
          const move = step(name)
          if (move !== undefined) moves.push(`${name} ${move}`)
        }
        if (moves.length === before) return moves
      }
      throw new Error(`The simulated cluster does not settle. Its last moves: ${moves.slice(-4).join("; ")}.`)
    },
    switchOff: (...chosen) => turn(chosen, false),
    switchOn: (...chosen) => turn(chosen, true),
    add(actor) {
      const watches = actor.watches?.map((kind) => server.find(kind.apiVersion, kind.kind)?.kind ?? kind)
      members.set(actor.name, { actor, watches, admin: adminOf(server, actor.name), on: true, idleAt: -1 })
      turn([], true)
    }
  }
}
