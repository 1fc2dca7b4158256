import { randomUUID } from "node:crypto"
import type { Journal } from "@volguard/runtime"
import { promised, type Promised } from "@volguard/runtime/promise"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { failureOf, raceOutcomes } from "./failures.js"

/** A journal for {@link journalContract}. */
export interface JournalUnderTest {
  readonly journal: Journal
  /** Called after the last test. */
  readonly close?: () => unknown
}

const STALE = /^(Conflict|NotFound)$/

/**
 * Declares the tests that every implementation of the journal port must pass.
 *
 * The journal need not be empty. The suite's keys have a random prefix, and are removed at the end.
 *
 * @param name - Names the journal in the test report.
 * @param open - Called once, before the first test.
 */
export function journalContract(name: string, open: () => JournalUnderTest | Promise<JournalUnderTest>): void {
  describe(`the journal contract on ${name}`, () => {
    const prefix = `contract-${randomUUID().slice(0, 8)}/`
    const keyOf = (suffix: string): string => prefix + suffix
    let journal: Promised<Journal>
    let opened: JournalUnderTest | undefined

    beforeAll(async () => {
      opened = await open()
      journal = promised(opened.journal)
    })
    afterAll(async () => {
      if (!opened) return
      for (const { key, version } of await journal.list(prefix)) await journal.remove(key, version)
      await opened.close?.()
    })

    it("gives back what was created, and nothing for another key", async () => {
      const value = { format: 1, text: 'ü "\\\n\u0000', list: [1.5, true, null], nested: { empty: {} } }
      const created = await journal.create(keyOf("plain"), value)
      expect(created).toMatchObject({ key: keyOf("plain"), value })
      expect(await journal.get(keyOf("plain"))).toEqual(created)
      expect(await journal.get(keyOf("absent"))).toBeUndefined()
    })

    it("keeps apart keys that differ only in case, punctuation or their far end", async () => {
      const long = "x".repeat(512 - prefix.length - 1)
      const keys = ["k/a", "k/A", "k-a", "k_a", "k%a", "k/../a", "k/ä", `${long}1`, `${long}2`].map(keyOf)
      for (const key of keys) await journal.create(key, key)
      for (const key of keys) expect((await journal.get(key))?.value).toBe(key)
    })

    it("lists by prefix in key order, and takes the prefix as text", async () => {
      for (const key of ["l_/b", "l_/a", "l_/B", "lx/c", "L_/d"]) await journal.create(keyOf(key), null)
      expect((await journal.list(keyOf("l_/"))).map(({ key }) => key)).toEqual(["l_/B", "l_/a", "l_/b"].map(keyOf))
      expect(await journal.list(keyOf("l%"))).toEqual([])
    })

    it("lets one of ten racing creates win", async () => {
      const key = keyOf("created")
      const outcomes = await raceOutcomes(10, (racer) => journal.create(key, racer))
      expect(outcomes.filter((outcome) => outcome === "AlreadyExists")).toHaveLength(9)
      expect((await journal.get(key))?.value).toBe(outcomes.indexOf("won"))
    })

    it("lets one of ten racing replacements win", async () => {
      const { key, version } = await journal.create(keyOf("replaced"), "first")
      const outcomes = await raceOutcomes(10, (racer) => journal.replace(key, version, racer))
      expect(outcomes.filter((outcome) => outcome === "Conflict")).toHaveLength(9)
      expect((await journal.get(key))?.value).toBe(outcomes.indexOf("won"))
    })

    it("replaces the whole value, and removes only at the current version", async () => {
      const { key, version } = await journal.create(keyOf("removed"), { old: 1 })
      const replaced = await journal.replace(key, version, { new: 2 })
      expect(replaced.value).toEqual({ new: 2 })
      expect((await failureOf(journal.remove(key, version))).reason).toBe("Conflict")
      await journal.remove(key, replaced.version)
      expect(await journal.get(key)).toBeUndefined()
      expect((await failureOf(journal.remove(key, replaced.version))).reason).toMatch(STALE)
      expect((await failureOf(journal.replace(key, replaced.version, 3))).reason).toMatch(STALE)
      expect(await journal.get(key)).toBeUndefined()
    })

    it("never uses a version again, so a holder from before a removal cannot touch its successor", async () => {
      const { key, version } = await journal.create(keyOf("reused"), "same")
      await journal.remove(key, version)
      const successor = await journal.create(key, "same")
      expect((await failureOf(journal.replace(key, version, "stolen"))).reason).toMatch(STALE)
      expect((await failureOf(journal.remove(key, version))).reason).toMatch(STALE)
      expect(await journal.get(key)).toEqual(successor)
    })

    it.each(["", "0", "/"])("does not take the version %j to mean any version", async (version) => {
      const record = await journal.create(keyOf(`blind ${version}`), "kept")
      await failureOf(journal.replace(record.key, version, "lost"))
      await failureOf(journal.remove(record.key, version))
      expect(await journal.get(record.key)).toEqual(record)
    })
  })
}
