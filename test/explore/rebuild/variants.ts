// Rebuilds as they are often written, each with one flaw.
import { done, kinds, type KubeObject, type ObjectRef, type Outcome, type Pod } from "@volguard/core"
import { isPodReady } from "@volguard/core"
import { toOutcome } from "@volguard/core/internal"
import type { Cluster } from "@volguard/runtime"
import type { Promised } from "@volguard/runtime/promise"

interface Context {
  readonly promised: { readonly cluster: Promised<Cluster> }
  sleep(ms: number): Promise<void>
}

const namespace = "default"
const podRef = (name: string): ObjectRef => ({ kind: kinds.Pod, namespace, name })
const claimRef = (pod: string): ObjectRef => ({ kind: kinds.PersistentVolumeClaim, namespace, name: `data-${pod}` })
const noteRef = (name: string): ObjectRef => ({ kind: kinds.ConfigMap, namespace, name })
const rebuilt = (): Outcome => toOutcome(done("Rebuilt", "The replica was rebuilt."), [], 0)

async function remove({ promised: { cluster } }: Context, ref: ObjectRef): Promise<KubeObject | undefined> {
  const object = await cluster.get(ref)
  if (object) await cluster.delete(ref, { uid: object.metadata.uid })
  return object
}

async function awaitReady({ promised: { cluster }, sleep }: Context, pod: string): Promise<void> {
  for (;;) {
    const found = (await cluster.get(podRef(pod))) as Pod | undefined
    if (found && isPodReady(found)) return
    await sleep(1000)
  }
}

const note = ({ promised: { cluster } }: Context, name: string): Promise<unknown> =>
  cluster.create(kinds.ConfigMap, { metadata: { name, namespace, labels: { rebuilding: "db" } } })

export async function recordsAfterDeleting(context: Context): Promise<Outcome> {
  if (!(await context.promised.cluster.get(noteRef("deleted")))) {
    await remove(context, claimRef("db-1"))
    await remove(context, podRef("db-1"))
    await note(context, "deleted")
  }
  await awaitReady(context, "db-1")
  return rebuilt()
}

export async function deletesPodFirst(context: Context): Promise<Outcome> {
  if (!(await context.promised.cluster.get(noteRef("begun")))) {
    await note(context, "begun")
    await remove(context, podRef("db-1"))
    await remove(context, claimRef("db-1"))
  }
  await awaitReady(context, "db-1")
  return rebuilt()
}

export const looksForRival = (pod: string) =>
  async function (context: Context): Promise<Outcome> {
    const { cluster } = context.promised
    if (await cluster.get(noteRef(`${pod}-done`))) return rebuilt()
    const notes = async (): Promise<string[]> =>
      (await cluster.list({ kind: kinds.ConfigMap, namespace })).items.map(({ metadata }) => metadata.name)
    const hasRival = (all: string[]): boolean =>
      all.some((name) => name !== pod && !name.endsWith("-done") && !all.includes(`${name}-done`))
    while (hasRival(await notes())) await context.sleep(1000)
    await note(context, pod)
    await remove(context, claimRef(pod))
    await remove(context, podRef(pod))
    await awaitReady(context, pod)
    await note(context, `${pod}-done`)
    return rebuilt()
  }
