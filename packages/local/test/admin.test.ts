import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { promised } from "@volguard/runtime/promise"
import { storeAdminContract } from "@volguard/testkit/contracts"
import { expect, it, onTestFinished } from "vitest"
import { openTestStore } from "../../../test/support/linstor-server.js"

storeAdminContract("the embedded store", () => {
  const { store, close } = openTestStore()
  return { store, storeAdmin: store.admin, close }
})

it("is locked in a new process, opens only to the same passphrase, and never stores it", async () => {
  const passphrase = "correct horse battery staple"
  const first = openTestStore()
  onTestFinished(first.close)
  await promised(first.store.admin).createPassphrase(passphrase)

  const second = openTestStore(first.directory)
  onTestFinished(second.close)
  const admin = promised(second.store.admin)
  await expect(admin.createPassphrase("another")).rejects.toMatchObject({ code: "PassphraseExists" })
  await expect(admin.enterPassphrase(`${passphrase}\n`)).rejects.toMatchObject({ code: "WrongPassphrase" })
  expect(await admin.getPassphraseState()).toBe("locked")
  await admin.enterPassphrase(passphrase)
  expect(await admin.getPassphraseState()).toBe("unlocked")

  const files = readdirSync(first.directory).filter((name) => name.startsWith("catalog.db"))
  const stored = files.map((name) => readFileSync(join(first.directory, name), "latin1")).join()
  expect(stored).toContain("passphrase")
  expect(stored).not.toContain(passphrase)
})
