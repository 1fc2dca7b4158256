import type { ExpandStatefulSetRequest, Outcome } from "@volguard/core"
import { expandStatefulSet, type Cluster, type Operation } from "@volguard/runtime"
import { cleanupExpansion } from "@volguard/runtime/internal"
import { step } from "@volguard/runtime/promise"
import type { SimulatedKubernetes } from "@volguard/testkit"

export type Changes = Partial<ExpandStatefulSetRequest>

export const request = (size: string, more: Changes = {}): Operation<Cluster> =>
  expandStatefulSet({ name: "db", namespace: "default", size, ...more })

export const expand = ({ cluster }: SimulatedKubernetes, size: string, more?: Changes): Promise<Outcome> =>
  step(request(size, more), { cluster })

export const cleanup = ({ cluster }: SimulatedKubernetes): Promise<Outcome> =>
  step(cleanupExpansion({ id: "expand/sts/db", namespace: "default" }), { cluster })

export const actionsOf = ({ steps }: Outcome): string[] => steps.map(({ action }) => action)

/** Runs until a step of this kind has finished, and is then cut off. */
export async function dieAfter(
  action: string,
  { cluster }: SimulatedKubernetes,
  size: string,
  more?: Changes
): Promise<void> {
  const death = new Error(`Died after ${action}.`)
  const outcome = await step(request(size, more), {
    cluster,
    onProgress(event) {
      if (event.type === "StepFinished" && event.step.action === action) throw death
    }
  }).catch((error: unknown) => {
    if (error !== death) throw error
  })
  if (outcome) throw new Error(`There was no ${action}: ${outcome.message}`)
}
