import { randomUUID } from "node:crypto"
import { kinds, type Json, type KubeObject, type MirrorPolicy, type Outcome } from "@volguard/core"
import { mirrorStorageClasses, type Cluster, type MirrorControllerOptions, type MirrorEvent } from "@volguard/runtime"
import { promised, startMirrorController, step, type RunningMirror } from "@volguard/runtime/promise"
import { manifests } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { test, vi } from "vitest"

export const MARKER = "volguard/owner"
export const DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
const kind = kinds.StorageClass

/** One cluster: as its administrator, and as the mirror. */
export interface Access {
  readonly admin: Cluster
  readonly mirror: Cluster
}

export interface Pair {
  readonly host: Access
  readonly guest: Access
}

export const eventually = <T>(check: () => T | Promise<T>): Promise<T> =>
  vi.waitFor(check, { timeout: 100_000, interval: 40 })

type Verb = keyof Cluster
type Patch = Record<string, Json>

/** One test's view of a cluster. Its classes have a prefix and a label of their own, so tests can share a server. */
export class Side {
  /** The mirror's calls on StorageClasses, such as `delete fast`. */
  readonly calls: string[] = []
  /** The mirror's connection, through the hooks. */
  readonly port: Cluster
  private readonly admin
  private readonly hooks = new Map<Verb, () => Effect.Effect<unknown, unknown>>()

  constructor(
    access: Access,
    private readonly id: string
  ) {
    this.admin = promised(access.admin)
    const spy =
      (verb: Verb) =>
      (...args: { kind?: unknown; name?: string; metadata?: { name: string }; dryRun?: boolean }[]) =>
        Effect.suspend(() => {
          const call = (): unknown => Reflect.apply(access.mirror[verb], access.mirror, args)
          const [first, second, third] = args
          if (first !== kind && first?.kind !== kind) return call() as Effect.Effect<unknown>
          const name = (first?.name ?? second?.metadata?.name ?? "").replace(`${id}-`, "")
          this.calls.push(`${third?.dryRun ? "vet" : verb} ${name}`.trim())
          const hook = third?.dryRun ? undefined : this.hooks.get(verb)
          return Effect.flatMap(hook?.() ?? Effect.void, () => call() as Effect.Effect<unknown>)
        })
    const verbs: Verb[] = ["get", "list", "create", "replace", "patch", "delete", "evict", "watch"]
    this.port = Object.fromEntries(verbs.map((verb) => [verb, spy(verb)])) as unknown as Cluster
  }

  get writes(): string[] {
    return this.calls.filter((call) => /^(create|replace|patch|delete)/.test(call))
  }

  /** Runs `hook` ahead of every such call, until it is called with none. If the hook fails, so does the call. */
  intercept(verb: Verb, hook?: Effect.Effect<unknown, unknown>): void {
    if (hook) this.hooks.set(verb, () => hook)
    else this.hooks.delete(verb)
  }

  /** Lets a rival act just ahead of the next such call. */
  justBefore(verb: Verb, rival: () => Promise<unknown>): void {
    this.intercept(
      verb,
      Effect.promise(() => (this.intercept(verb), rival()))
    )
  }

  nameOf = (name: string): string => `${this.id}-${name}`

  add(name: string, fields: Patch & { metadata?: Record<string, Patch | string[]> } = {}): Promise<KubeObject> {
    const metadata = { ...fields.metadata, labels: { test: this.id, ...fields.metadata?.labels } }
    return this.admin.create(kind, manifests.storageClass(this.nameOf(name), { ...fields, metadata }))
  }

  get = (name: string): Promise<KubeObject | undefined> => this.admin.get({ kind, name: this.nameOf(name) })

  async patch(name: string, mergePatch: Patch): Promise<KubeObject> {
    const uid = (await this.get(name))?.metadata.uid ?? "missing"
    return this.admin.patch({ kind, name: this.nameOf(name) }, mergePatch, { uid })
  }

  annotate = (name: string, annotations: Patch): Promise<KubeObject> => this.patch(name, { metadata: { annotations } })

  async remove(name: string): Promise<void> {
    await this.admin.delete(
      { kind, name: this.nameOf(name) },
      { uid: (await this.get(name))?.metadata.uid ?? "missing" }
    )
  }

  /** From a list of the server. */
  async names(): Promise<string[]> {
    const { items } = await this.admin.list({ kind })
    return items
      .flatMap(({ metadata: { name } }) => (name.startsWith(this.id) ? name.slice(this.id.length + 1) : []))
      .sort()
  }
}

export interface Watching {
  readonly mirror: RunningMirror
  readonly events: MirrorEvent[]
  outcome(): Outcome | undefined
}

/** A host, a guest and an owner for one test. */
export class Stage {
  readonly owner = `t${randomUUID().slice(0, 8)}`
  readonly selector = `test=${this.owner}`
  readonly host: Side
  readonly guest: Side
  private readonly running: RunningMirror[] = []

  constructor(pair: Pair) {
    this.host = new Side(pair.host, this.owner)
    this.guest = new Side(pair.guest, this.owner)
  }

  request = <Options extends object>(options: Options) => ({
    host: this.host.port,
    owner: this.owner,
    selector: this.selector,
    ...options
  })

  pass = (policy: Partial<MirrorPolicy & { host: Cluster }> = {}): Promise<Outcome> =>
    step(mirrorStorageClasses(this.request(policy)), { cluster: this.guest.port })

  watch(options: Partial<MirrorControllerOptions> = {}): Watching {
    const events: MirrorEvent[] = []
    const mirror = startMirrorController(
      this.request({ onEvent: (event: MirrorEvent) => events.push(event), ...options })
    )
    this.running.push(mirror)
    mirror.addGuest({ name: "guest", cluster: this.guest.port })
    return { mirror, events, outcome: () => mirror.status().guests[0]?.outcome }
  }

  /** Runs the controller until it has nothing left to look at, and answers as a pass would. */
  watchOnce = async (policy: Partial<MirrorPolicy & { host: Cluster }> = {}): Promise<Outcome> => {
    const { mirror, events } = this.watch(policy)
    const { outcome } = await eventually(() => {
      const [guest] = mirror.status().guests
      if (!guest || guest.queued > 0 || guest.outcome.code === "Syncing") throw new Error("The controller is at work.")
      return guest
    })
    await mirror.stop()
    return { ...outcome, steps: events.flatMap((event) => (event.type === "Step" ? [event.step] : [])) }
  }

  stop = (): Promise<unknown> => Promise.all(this.running.map((mirror) => mirror.stop()))
}

export const stagedTest = (pair: () => Pair) =>
  test.extend<{ stage: Stage }>({
    stage: async ({ task: _task }, use) => {
      const stage = new Stage(pair())
      await use(stage)
      await stage.stop()
    }
  })
