import { randomBytes, scrypt, timingSafeEqual } from "node:crypto"
import type { PassphraseState } from "@volguard/core"
import type { DeviceKey, PortError } from "@volguard/runtime"
import { passphraseExists, passphraseUnset, wrongPassphrase } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import type { Sql } from "../catalog/connection.js"
import type { LocalContext } from "../context.js"
import { findSetting, saveSetting } from "./settings.js"

/** Tells the right passphrase from a wrong one, and opens nothing. */
interface Verifier {
  readonly salt: string
  /** scrypt's N, with r = 8 and p = 1. */
  readonly cost: number
  readonly hash: string
}

/** Whoever reads the catalog can guess against the verifier, so a guess is made to cost 128 MiB. */
const COST = 2 ** 17

const findVerifier = (sql: Sql): Verifier | undefined => findSetting(sql, "controller", "passphrase")

const hashOf = (key: DeviceKey, { salt, cost }: Omit<Verifier, "hash">): Effect.Effect<Buffer> =>
  Effect.async((resume) =>
    scrypt(key, salt, 32, { N: cost, maxmem: 2048 * cost }, (error, hash) =>
      resume(error ? Effect.die(error) : Effect.succeed(hash))
    )
  )

const verifierOf = (key: DeviceKey): Effect.Effect<Verifier> =>
  Effect.suspend(() => {
    const settings = { salt: randomBytes(16).toString("hex"), cost: COST }
    return Effect.map(hashOf(key, settings), (hash) => ({ ...settings, hash: hash.toString("hex") }))
  })

export const getPassphraseState = (context: LocalContext): Effect.Effect<PassphraseState, PortError> =>
  context.catalog.read((sql) => (context.key !== undefined ? "unlocked" : findVerifier(sql) ? "locked" : "unset"))

export const createPassphrase = (context: LocalContext, passphrase: string): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const verifier = yield* verifierOf(passphrase)
    yield* context.catalog.write((sql) => {
      if (context.key !== undefined || findVerifier(sql)) throw passphraseExists()
      saveSetting(sql, "controller", "passphrase", verifier)
    })
    context.key = passphrase
  })

export const enterPassphrase = (context: LocalContext, passphrase: string): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    // A key that the store was opened with comes first: no request may swap the key under volumes being made.
    const { key } = context
    const verifier = yield* key === undefined ? context.catalog.read(findVerifier) : verifierOf(key)
    if (verifier === undefined) return yield* passphraseUnset()
    const matches = timingSafeEqual(yield* hashOf(passphrase, verifier), Buffer.from(verifier.hash, "hex"))
    if (!matches) return yield* wrongPassphrase()
    context.key = passphrase
  })
