import {
  act,
  InvalidInputError,
  type ControllerExpandCall,
  type CsiCapabilities,
  type CsiVolume,
  type ExpandCsiVolumeRequest,
  type JournalRecord,
  type Json,
  type Leftover
} from "@volguard/core"
import {
  afterCsiFailure,
  afterCsiReply,
  afterJournalWrite,
  checkCsiVolume,
  CSI_DEBT_PREFIX,
  csiCallOf,
  csiDebtKey,
  csiDebtLeftover,
  decideJournaledCsiExpansion,
  quoted,
  type CsiAnswers,
  type CsiCallStep,
  type CsiDebt,
  type JournaledCsiObserved,
  type JournaledCsiStep
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { CsiDriver } from "../csi/port.js"
import { Journal } from "../journal/port.js"
import { defineOperation, validated } from "../loop/define.js"
import { fromPass, passOf, type Operation, type Session } from "../loop/operation.js"
import { PortError } from "../ports/port-error.js"
import { attemptPromise } from "../promises/bridge.js"
import { defineCleanup } from "./cleanup.js"
import { CsiDebtSchema, decodeRecord } from "./schemas.js"

const NAME = "expand"

/** What one call of `run`, `step` or `plan` has heard from the driver. */
interface Heard {
  capabilities?: CsiCapabilities
  answers: CsiAnswers
}

const readDebt = (record: JournalRecord): Effect.Effect<{ debt: CsiDebt; version: string }, PortError> =>
  Effect.map(decodeRecord(CsiDebtSchema, record), (debt) => ({ debt, version: record.version }))

function readVolume({ volume }: ExpandCsiVolumeRequest): Effect.Effect<CsiVolume, PortError> {
  if (typeof volume !== "function") return Effect.succeed(volume)
  return attemptPromise(async () => {
    const current = await volume()
    try {
      checkCsiVolume(current)
    } catch (error) {
      if (!(error instanceof InvalidInputError)) throw error
      throw new PortError({ reason: "Invalid", code: error.code, message: error.message, remedy: error.remedy })
    }
    return current
  })
}

const callDriver = (heard: Heard, step: CsiCallStep): Effect.Effect<void, PortError, CsiDriver> =>
  Effect.gen(function* () {
    const driver = yield* CsiDriver
    const call = step._tag === "NodeExpandVolume" ? driver.nodeExpand(step.call) : driver.controllerExpand(step.call)
    const reply = yield* Effect.tapError(call, (error) =>
      Effect.sync(() => (heard.answers = afterCsiFailure(heard.answers, step, error)))
    )
    heard.answers = afterCsiReply(heard.answers, step, reply)
  })

const perform = (heard: Heard, step: JournaledCsiStep): Effect.Effect<void, PortError, CsiDriver | Journal> =>
  Effect.gen(function* () {
    if ("call" in step) return yield* callDriver(heard, step)
    const journal = yield* Journal
    const key = csiDebtKey(step.debt.driver, step.debt.volumeId)
    if (step._tag === "ForgetExpansion") {
      yield* journal.remove(key, step.version)
      heard.answers = afterJournalWrite(heard.answers)
      return
    }
    const value = Schema.encodeSync(CsiDebtSchema)(step.debt) as Json
    const saved = yield* step.version === undefined
      ? journal.create(key, value)
      : journal.replace(key, step.version, value)
    heard.answers = afterJournalWrite(heard.answers, step._tag === "RecordIntent" ? saved.version : undefined)
  })

const operationOf = (
  request: ExpandCsiVolumeRequest,
  wanted: ControllerExpandCall,
  heard: Heard
): Operation<CsiDriver | Journal> =>
  defineOperation<JournaledCsiObserved, JournaledCsiStep, CsiDriver | Journal>({
    name: NAME,
    observe: Effect.gen(function* () {
      const capabilities = (heard.capabilities ??= yield* (yield* CsiDriver).getCapabilities())
      const found = yield* (yield* Journal).get(csiDebtKey(capabilities.driver, wanted.volumeId))
      const record = found && (yield* readDebt(found))
      return { capabilities, record, volume: yield* readVolume(request), answers: heard.answers }
    }),
    decide: (observed, moment) => decideJournaledCsiExpansion(wanted, observed, moment),
    perform: (step) => perform(heard, step),
    predict(observed, step) {
      if ("call" in step || step._tag === "ForgetExpansion") return undefined
      return { ...observed, record: { debt: step.debt, version: "planned" }, answers: { announcedAt: "planned" } }
    }
  })

/**
 * Grows a volume of a CSI driver by the specification's rules: the controller's call, then the node's if that is owed.
 *
 * Safe to interrupt: the journal holds what is still owed. It never attaches or detaches, but waits and names the call
 * that it waits for. It trusts what the request says of the volume's state.
 */
export const expandCsiVolume = (request: ExpandCsiVolumeRequest): Operation<CsiDriver | Journal> =>
  validated(NAME, () => {
    const wanted = csiCallOf(request)
    if (typeof request.volume !== "function") checkCsiVolume(request.volume)
    const heardBy = new WeakMap<Session, Heard>()
    return fromPass(NAME, (session) =>
      Effect.suspend(() => {
        const heard = heardBy.get(session) ?? { answers: {} }
        heardBy.set(session, heard)
        // Each pass asks the driver afresh.
        heard.answers = { ...heard.answers, setback: undefined }
        const pass = passOf(operationOf(request, wanted, heard))(session)
        // A call that the driver turned down is no step. It is an observation, which the decision then obeys.
        return Effect.catchIf(
          pass,
          () => heard.answers.setback !== undefined,
          () => pass
        )
      })
    )
  })

const listDebts = Effect.flatMap(Journal, (journal) => journal.list(CSI_DEBT_PREFIX))

/** The CSI volumes that an interrupted expansion still owes a call. */
export const listCsiExpansionLeftovers: Effect.Effect<readonly Leftover[], PortError, Journal> = Effect.flatMap(
  listDebts,
  Effect.forEach((record) => Effect.map(readDebt(record), ({ debt }) => csiDebtLeftover(debt)))
)

/** Forgets what a CSI volume is owed. For a volume that is gone, or that something else has grown. */
export const cleanupCsiExpansion = ({ id }: { readonly id: string }): Operation<Journal> =>
  defineCleanup(id, {
    observe: Effect.gen(function* () {
      const found = id.startsWith(CSI_DEBT_PREFIX) ? yield* (yield* Journal).get(id) : undefined
      return found && (yield* readDebt(found))
    }),
    decide: (record) =>
      record && act({ _tag: "ForgetExpansion", version: record.version }, `Forget the expansion ${quoted(id)}`),
    perform: ({ version }) => Effect.flatMap(Journal, (journal) => journal.remove(id, version))
  })
