// The smallest world with something to get wrong: a payment that must be made exactly once.
import { PortError } from "@volguard/runtime"
import { defineScenario, type PortPlan } from "@volguard/testkit"
import * as Effect from "effect/Effect"

export interface Books {
  payments: string[]
  /** Those that the bank's clerk has seen through. */
  cleared: number
  frozen: boolean
  notes: Set<string>
}

export interface Ledger {
  payments(): Effect.Effect<readonly string[], PortError>
  cleared(): Effect.Effect<number, PortError>
  frozen(): Effect.Effect<boolean, PortError>
  pay(id: string): Effect.Effect<void, PortError>
  /** Does nothing if that id has been paid, and fails if the account is frozen. */
  payOnce(id: string): Effect.Effect<void, PortError>
  note(text: string, present: boolean): Effect.Effect<void, PortError>
}

export function ledgerPort(books: Books): PortPlan<Ledger> {
  const pay = (id: string): Effect.Effect<void> => Effect.sync(() => void books.payments.push(id))
  return {
    port: {
      payments: () => Effect.sync(() => [...books.payments]),
      cleared: () => Effect.sync(() => books.cleared),
      frozen: () => Effect.sync(() => books.frozen),
      pay,
      payOnce: (id) =>
        Effect.suspend(() => {
          if (books.frozen)
            return new PortError({ reason: "Refused", code: "Frozen", message: "The account is frozen." })
          return books.payments.includes(id) ? Effect.void : pay(id)
        }),
      note: (text, present) => Effect.sync(() => void (present ? books.notes.add(text) : books.notes.delete(text)))
    },
    writes: ["pay", "payOnce", "note"]
  }
}

export const paying = defineScenario({
  name: "pays the rent",
  setup: (): Books => ({ payments: [], cleared: 0, frozen: false, notes: new Set() }),
  ports: (books) => ({ ledger: ledgerPort(books) }),
  run: async ({ promised: { ledger } }) => {
    if ((await ledger.payments()).length === 0) await ledger.payOnce("rent")
  },
  invariants: { "it is paid at most once": ({ payments }) => payments.length <= 1 },
  settled: ({ payments }) => payments.length === 1 || "The rent is unpaid.",
  strays: ({ notes }) => [...notes]
})
