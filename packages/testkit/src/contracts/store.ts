import { afterAll, beforeAll, describe } from "vitest"
import { storeCopyCases } from "./store-copies.js"
import { storeObjectCases } from "./store-objects.js"
import { storeResumeCases } from "./store-resumes.js"
import { openWorkbench, type StoreUnderTest, type Workbench } from "./store-workbench.js"

export type { StoreUnderTest, VolumeBytes } from "./store-workbench.js"

/**
 * Declares the tests that every implementation of the store port must pass: the port's own promises, and then
 * clone and restore through it, raced and interrupted at every write.
 *
 * The store need not be empty. Everything that the suite makes has a random prefix, and is deleted at the end.
 *
 * @param name - Names the store in the test report.
 * @param open - Called once, before the first test.
 */
export function storeContract(name: string, open: () => StoreUnderTest | Promise<StoreUnderTest>): void {
  describe(`the store contract on ${name}`, () => {
    let workbench: Workbench | undefined
    beforeAll(async () => void (workbench = openWorkbench(await open())))
    afterAll(() => workbench?.close())
    const current = (): Workbench => {
      if (workbench === undefined) throw new Error(`${name} did not open.`)
      return workbench
    }
    storeObjectCases(current)
    storeCopyCases(current)
    storeResumeCases(current)
  })
}
