import type { Definition, Group, LayerStack, Snapshot } from "@volguard/core"
import { DEFAULT_GROUP, foldName, quoted } from "@volguard/core/internal"
import { PortError, type PortErrorReason, type StorePage } from "@volguard/runtime"

/** Stands for a volume's bytes: whose they are, and the stack that they were written through. */
export interface Content {
  readonly text: string
  readonly layers: LayerStack
}

/** Contents by volume number. */
export type Contents = ReadonlyMap<number, Content>

export const snapshotKey = (source: string, name: string): string => foldName(`${source}\0${name}`)

export const failure = (reason: PortErrorReason, message: string): PortError => new PortError({ reason, message })

export function paged<T>(objects: ReadonlyMap<string, T>, keep: (object: T) => boolean, page: StorePage): T[] {
  const { offset = 0, limit = Infinity } = page
  return [...objects]
    .filter(([, object]) => keep(object))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .slice(offset, offset + limit)
    .map(([, object]) => object)
}

/** All that a simulated store holds. Objects are replaced and never changed, so a read stays as it was. */
export class StoreState {
  readonly definitions = new Map<string, Definition>()
  readonly snapshots = new Map<string, Snapshot>()
  readonly groups = new Map<string, Group>()
  /** By the id of a definition or snapshot. */
  readonly contents = new Map<string, Contents>()
  private serial = 0

  constructor(private readonly versioned: boolean) {
    this.groups.set(foldName(DEFAULT_GROUP), { name: DEFAULT_GROUP, id: this.freshId(), properties: {} })
  }

  freshId(): string {
    return `00000000-0000-4000-8000-${String(++this.serial).padStart(12, "0")}`
  }

  definition(name: string): Definition {
    const found = this.definitions.get(foldName(name))
    if (found === undefined) throw failure("NotFound", `There is no volume ${quoted(name)}.`)
    return found
  }

  snapshot(source: string, name: string): Snapshot {
    const found = this.snapshots.get(snapshotKey(source, name))
    if (found === undefined) throw failure("NotFound", `There is no snapshot ${quoted(`${source}@${name}`)}.`)
    return found
  }

  save(definition: Definition): void {
    const version = this.versioned ? { version: String(Number(definition.version ?? 0) + 1) } : {}
    this.definitions.set(foldName(definition.name), { ...definition, ...version })
  }
}
