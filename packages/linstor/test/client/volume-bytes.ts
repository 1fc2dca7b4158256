import { open, type FileHandle } from "node:fs/promises"
import type { Store } from "@volguard/runtime"
import { promised } from "@volguard/runtime/promise"
import type { VolumeBytes } from "@volguard/testkit/contracts"

/** Reaches volumes by the paths that `store` gives. Only for one whose every node is this machine. */
export function bytesAtPaths(store: Store) {
  async function using<A>(name: string, number: number, use: (file: FileHandle) => Promise<A>): Promise<A> {
    const path = (await promised(store).getDefinition(name))?.volumes.find((each) => each.number === number)?.path
    if (path === undefined) throw new Error(`Volume ${number} of ${name} has no path.`)
    const file = await open(path, "r+")
    return use(file).finally(() => file.close())
  }
  return {
    write: ({ name }: { readonly name: string }, number: number, data: Uint8Array) =>
      using(name, number, (file) => file.write(data, 0, data.length, 0).then(() => file.sync())),
    read: ({ name }: { readonly name: string }, number: number, length: number) =>
      using(name, number, async (file) => (await file.read(Buffer.alloc(length), 0, length, 0)).buffer)
  } satisfies VolumeBytes
}
