import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { journalContract } from "volguard/testkit/contracts"
import { fileJournal } from "./file-journal.js"

journalContract("a JSON file", () => {
  const directory = mkdtempSync(join(tmpdir(), "file-journal-"))
  return { journal: fileJournal(join(directory, "journal.json")), close: () => rmSync(directory, { recursive: true }) }
})
