import { done, refuse, type Definition, type Verdict } from "@volguard/core"
import { readMarker, toOutcome } from "@volguard/core/internal"
import { run, Store, type Operation } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import type { KnownBad } from "../catalog.js"
import { clone, copyScenario, flagsTheTarget, GI, growsTheSource, restore, type CopyScene } from "./world.js"

/** The real operation, behind a shortcut that answers from one look at the target. */
const withShortcut = (operation: Operation<Store>, shortcut: (target: Definition) => Verdict | undefined) =>
  Effect.gen(function* () {
    const target = yield* (yield* Store).getDefinition("copy")
    const verdict = target && shortcut(target)
    return verdict ? toOutcome(verdict, [], 0) : yield* run(operation)
  })

/** The real operation, made blind to some fields of what it reads. */
const blindTo = (operation: Operation<Store>, name: string, fields: Partial<Definition>) =>
  Effect.updateService(run(operation), Store, (store) => ({
    ...store,
    getDefinition: (asked) =>
      Effect.map(store.getDefinition(asked), (found) => (found && asked === name ? { ...found, ...fields } : found)),
    getSnapshot: (source, snapshot) =>
      Effect.map(
        store.getSnapshot(source, snapshot),
        (found) => found && { ...found, layers: fields.layers ?? found.layers }
      )
  }))

const exists = refuse("AlreadyExists", "The target already exists.", "Choose another name.")

function variant(
  item: number,
  slug: string,
  rule: string,
  scene: Pick<CopyScene, "operation"> & Partial<CopyScene>,
  bad: (operation: Operation<Store>) => Effect.Effect<unknown, unknown, Store>
): KnownBad {
  const twin = copyScenario({ name: `the twin of ${slug}`, flavour: "local", rivals: {}, ...scene })
  return { item, slug, rule, twin, bad: twin.with({ name: slug, run: () => bad(scene.operation) }) }
}

const SAME_ENDING = "it ends as a run without faults does"
const TRUE_ANSWER = "its answer is true"

export const knownBad: KnownBad[] = [
  variant(1, "restore-already-exists", SAME_ENDING, { operation: restore() }, (operation) =>
    withShortcut(operation, () => exists)
  ),
  variant(2, "clone-done-on-marker", TRUE_ANSWER, { operation: clone() }, (operation) =>
    withShortcut(operation, (target) => readMarker(target) && done("Cloned", "The marker is there."))
  ),
  variant(3, "marker-case-sensitive", SAME_ENDING, { operation: restore({ snapshot: "SNAP" }) }, (operation) =>
    withShortcut(operation, (target) => (readMarker(target)?.source?.snapshot === "SNAP" ? undefined : exists))
  ),
  variant(
    4,
    "clone-adds-a-layer",
    "copied bytes are never formatted",
    { operation: clone({ layers: ["LUKS", "STORAGE"] }) },
    (operation) => blindTo(operation, "db", { layers: ["LUKS", "STORAGE"] })
  ),
  variant(
    5,
    "clone-over-stale-snapshot",
    TRUE_ANSWER,
    { operation: clone(), rivals: { "grows the source": growsTheSource } },
    (operation) => blindTo(operation, "db", { volumes: [{ number: 0, sizeBytes: GI }] })
  ),
  variant(
    5,
    "clone-over-deleted-target",
    TRUE_ANSWER,
    { operation: clone(), rivals: { "flags the target DELETE": flagsTheTarget } },
    (operation) => blindTo(operation, "copy", { deleting: false })
  )
]
