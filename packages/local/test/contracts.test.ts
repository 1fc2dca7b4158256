import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { journalContract, storeContract } from "@volguard/testkit/contracts"
import { bytesAtPaths } from "../../linstor/test/client/volume-bytes.js"
import { openWorkshop } from "./workshop.js"

function open() {
  const directory = mkdtempSync(join(tmpdir(), "volguard-store-"))
  const opened = openWorkshop(directory)
  const close = (): Promise<void> => opened.close().then(() => rmSync(directory, { recursive: true }))
  return { store: opened.store, journal: opened.store.journal, bytes: bytesAtPaths(opened.store), close }
}

storeContract("the embedded store", open)
journalContract("the embedded store", open)
