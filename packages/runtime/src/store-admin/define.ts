import { done, wait, type Decision } from "@volguard/core"
import type { AdminStep, StackSupport } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { fromPass, type Operation } from "../loop/operation.js"
import { isStale, type PortError } from "../ports/port-error.js"
import { performStoreStep } from "../store/define.js"
import { Store } from "../store/port.js"
import { StoreAdmin } from "./port.js"

export interface AdminPorts {
  readonly store: Store
  readonly admin: StoreAdmin
}

export type AdminOperation = Operation<Store | StoreAdmin>

export interface CommandDefinition<Observed> {
  readonly name: string
  readonly observe: (ports: AdminPorts) => Effect.Effect<Observed, PortError>
  readonly decide: (observed: Observed) => Decision<AdminStep>
  /** The step that carries the command out. Any other only prepares for it. */
  readonly endsWith: AdminStep["_tag"]
}

/** Each round is lost only to another writer's success, so this many writers of one object all get through. */
const MAX_ROUNDS = 128

function perform({ store, admin }: AdminPorts, step: AdminStep): Effect.Effect<void, PortError> {
  switch (step._tag) {
    case "ReplaceGroup":
      return admin.replaceGroup(step.seen, step.next)
    case "EditVolumeProperties":
      return admin.editVolumeProperties(step.ref, step.number, step.edits)
    case "AddVolume": {
      const { ref, volume, set } = step
      const edit = admin.editVolumeProperties({ name: ref.name, id: ref.id }, volume.number, { set })
      return Effect.zipRight(store.addVolumes(ref, [volume]), Object.keys(set).length > 0 ? edit : Effect.void)
    }
    case "RemoveVolume":
      return admin.removeVolume(step.ref, step.number)
    case "RemoveReplica":
      return admin.removeReplica(step.ref)
    default:
      return performStoreStep(store, step)
  }
}

/**
 * An operation that is done once it has made its one conditional write. LINSTOR's clients say "create this" and
 * "add one more", which name no end state that a second look could confirm.
 */
export const defineCommand = <Observed>(command: CommandDefinition<Observed>): AdminOperation =>
  fromPass<Store | StoreAdmin>(command.name, (session) =>
    Effect.gen(function* () {
      const ports = { store: yield* Store, admin: yield* StoreAdmin }
      for (let round = 0; round < MAX_ROUNDS; round++) {
        const decision = command.decide(yield* command.observe(ports))
        if (decision._tag !== "Act") return { verdict: decision }
        const result = yield* Effect.either(session.act(decision, () => perform(ports, decision.step)))
        if (Either.isLeft(result)) {
          if (!isStale(result.left)) return yield* result.left
        } else if (session.dryRun) {
          return { verdict: undefined }
        } else if (decision.step._tag === command.endsWith) {
          return { verdict: done("Written", `${decision.description}: done.`) }
        }
      }
      return { verdict: wait("Contended", `Other writers keep getting ahead of the ${command.name}.`) }
    })
  )

export const readStackSupport = ({ store, admin }: AdminPorts): Effect.Effect<StackSupport, PortError> =>
  Effect.map(admin.getPassphraseState(), (passphrase) => ({ capabilities: store.capabilities, passphrase }))
