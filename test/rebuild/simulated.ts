import { kinds, type Outcome, type RebuildRequest } from "@volguard/core"
import { Cluster, rebuildReplica, step as stepEffect, type Operation } from "@volguard/runtime"
import { plan, step } from "@volguard/runtime/promise"
import { clusterPort, crashAfterWrite } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { rebuildWorld, type RebuildWorld, type WorldShape } from "../explore/rebuild/world.js"

export const namespace = "default"
export const fromSnapshots = { data: "nightly" }

export const rebuildOf = (request: Partial<RebuildRequest> = {}): Operation<Cluster> =>
  rebuildReplica({ namespace, name: "db-1", id: "r1", ...request })

export const actions = (outcome: Outcome): string[] => outcome.steps.map(({ action }) => action)

export interface Simulation extends RebuildWorld {
  /** Lets the actors settle, then acts until the operation ends or would wait. */
  perform(operation: Operation<Cluster>): Promise<Outcome>
  rebuild(request?: Partial<RebuildRequest>): Promise<Outcome>
  plan(request?: Partial<RebuildRequest>): Promise<Outcome>
  /** Kills the rebuild just after the first step with this tag. */
  rebuildUntil(action: string, request?: Partial<RebuildRequest>): Promise<void>
  /** Moves the cluster's clock on. */
  advance(ms: number): void
  setReady(pod: string, ready: boolean): void
  /** Replaces the text of the rebuild's record, or deletes the record. */
  editRecord(edit: (value: string) => string | undefined): void
}

/** The cluster's clock stands an hour behind, so every grace period that it sets is over. */
export function simulation(shape: WorldShape = {}): Simulation {
  let now = Date.now() - 3_600_000
  const world = rebuildWorld({ now: () => now, ...shape })
  const { k8s, admin } = world
  const perform = (operation: Operation<Cluster>): Promise<Outcome> => {
    k8s.actors.settle()
    return step(operation, { cluster: k8s.cluster })
  }
  return {
    ...world,
    perform,
    advance: (ms) => void (now += ms),
    rebuild: (request) => perform(rebuildOf(request)),
    plan: (request) => plan(rebuildOf(request), { cluster: k8s.cluster }),
    async rebuildUntil(action, request) {
      for (let last = ""; last !== action;) {
        const crash = crashAfterWrite(1)
        const stepping = stepEffect(rebuildOf(request), {
          onProgress: (event) => void (last = event.type === "StepStarted" ? event.step.action : last)
        })
        const ended = await crash.run(Effect.provideService(stepping, Cluster, crash.wrap(clusterPort(k8s.cluster))))
        if (ended) throw new Error(`The rebuild answered ${ended.code} before ${action}: ${ended.message}`)
      }
    },
    setReady: (pod, ready) =>
      void admin.patch(admin.pod(pod), {
        status: { conditions: [{ type: "Ready", status: ready ? "True" : "False" }] }
      }),
    editRecord(edit) {
      const record = admin.list(kinds.ConfigMap).find(({ metadata }) => metadata.name.startsWith("volguard-rebuild"))
      const value = edit((record?.data as { value: string }).value)
      if (value === undefined) admin.erase(record)
      else admin.patch(record, { data: { value } })
    }
  }
}
