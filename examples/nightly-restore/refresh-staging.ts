// A nightly job: makes a staging volume on LINSTOR a copy of production's newest snapshot.
// Kill it at any moment and run it again: it carries on. With no newer snapshot, it writes nothing.
import { call, restoreVolume, run, type Outcome } from "volguard"
import { connectLinstor, type LinstorOptions } from "volguard/linstor"

export interface Refresh {
  readonly production: string
  readonly staging: string
  /** Only snapshots whose names start with this are considered. */
  readonly prefix: string
}

export async function refreshStaging(
  { production, staging, prefix }: Refresh,
  controller: LinstorOptions,
  log: (line: string) => void
): Promise<Outcome | undefined> {
  const store = await connectLinstor(controller)
  try {
    const snapshots = await call(store.listSnapshots({ source: production }), {})
    const newest = snapshots
      .filter(({ name, state }) => state === "ready" && name.startsWith(prefix))
      .sort((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0))
      .at(-1)
    if (newest === undefined) return undefined
    const operation = restoreVolume({
      source: production,
      snapshot: newest.name,
      target: staging,
      properties: { set: { "Aux/environment": "staging" } },
      // Replaces only what an earlier restore made, and only while nothing uses it.
      allowReplace: true
    })
    return await run(operation, {
      store,
      timeoutMs: 30 * 60_000,
      onProgress: (event) => event.type === "StepStarted" && log(event.step.description)
    })
  } finally {
    await store.close()
  }
}
