// Small mirrors, each with one mistake that a real syncer has made.
import { kinds, type ClassDraft, type ClassTransform, type KubeObject } from "@volguard/core"
import type { RunContext } from "@volguard/testkit"
import { isMarked, MARKER, OWNER, type portsOf, type World } from "./world.js"

type Context = RunContext<World, ReturnType<typeof portsOf>>

const kind = kinds.StorageClass
const mirrored = { outcome: "done", code: "Mirrored", message: "In sync.", steps: [] }

async function orphans({ promised: { host, cluster } }: Context): Promise<KubeObject[]> {
  const inHost = (await host.list({ kind })).items.map(({ metadata }) => metadata.name)
  return (await cluster.list({ kind })).items.filter(({ metadata }) => !inHost.includes(metadata.name))
}

export async function deletesEveryOrphan(context: Context): Promise<unknown> {
  for (const { metadata } of await orphans(context)) {
    await context.promised.cluster.delete({ kind, name: metadata.name }, metadata)
  }
  return mirrored
}

export async function deletesOnCachedRead(context: Context): Promise<unknown> {
  const { cache, cluster } = context.promised
  for (const orphan of await orphans(context)) {
    const ref = { kind, name: orphan.metadata.name }
    if (isMarked((await cache.get(ref)) ?? orphan)) await cluster.delete(ref, orphan.metadata)
  }
  return mirrored
}

export async function sendsOnlyTheUid(context: Context): Promise<unknown> {
  const { cluster } = context.promised
  for (const { metadata } of await orphans(context)) {
    const ref = { kind, name: metadata.name }
    const live = await cluster.get(ref)
    if (live && isMarked(live)) await cluster.delete(ref, { uid: live.metadata.uid })
  }
  return mirrored
}

async function createMissing(
  { promised: { host, cluster } }: Context,
  finish: (draft: ClassDraft) => Promise<unknown>
) {
  for (const { metadata, provisioner } of (await host.list({ kind })).items) {
    const { name } = metadata
    const draft = { metadata: { name, labels: {}, annotations: {} }, provisioner: String(provisioner), parameters: {} }
    await finish(draft)
    if (!(await cluster.get({ kind, name }))) await cluster.create(kind, draft)
  }
  return mirrored
}

export const marksBeforeTransform = (transform: ClassTransform) => (context: Context) =>
  createMissing(context, async (draft) => {
    draft.metadata.annotations[MARKER] = OWNER
    await transform(draft)
  })

export const savesAfterFailedTransform = (transform: ClassTransform) => (context: Context) =>
  createMissing(context, async (draft) => {
    await (async () => transform(draft))().catch(() => "logged and forgotten")
    draft.metadata.annotations[MARKER] = OWNER
  })
