import * as Schema from "effect/Schema"
import type { RunCommand } from "../host/tools.js"
import type { BlockExtent } from "./layer.js"

const listing = (): Schema.Schema<{ signatures: readonly { type: string; offset: string }[] }, string> =>
  Schema.parseJson(
    Schema.Struct({
      signatures: Schema.Array(
        Schema.Struct({ type: Schema.String, offset: Schema.String.pipe(Schema.pattern(/^0x[0-9a-f]+$/)) })
      )
    })
  )

/**
 * Every signature on the extent, in libblkid's names. Unlike `blkid`, `wipefs` shows them all, and tells a device with
 * none from one that it cannot read. With these flags it only lists.
 */
export async function signaturesOn(run: RunCommand, { path, sizeBytes }: BlockExtent): Promise<readonly string[]> {
  const { stdout } = await run("wipefs", ["--no-act", "--json", "--", path])
  // Older releases print nothing at all for an empty list.
  if (stdout.trim() === "") return []
  const { signatures } = Schema.decodeUnknownSync(listing())(stdout)
  return [...new Set(signatures.filter(({ offset }) => BigInt(offset) < sizeBytes).map(({ type }) => type))]
}
