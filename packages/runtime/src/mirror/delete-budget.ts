import type { Refuse } from "@volguard/core"
import { judgeDeletes } from "@volguard/core/internal"

/** Counts the deletes that are due, and those made within a window, each class once. */
export interface DeleteBudget {
  setDue(name: string, isDue: boolean): void
  forgetDue(): void
  /** Counts `name` as due, and refuses if there are then too many. */
  judge(name: string, now: number): Refuse | undefined
  /** To be called before the delete is sent, since one whose reply is lost may have happened. */
  spend(name: string, now: number): void
}

export function makeDeleteBudget(maxDeletes: number, windowMs: number): DeleteBudget {
  const due = new Set<string>()
  /** Oldest first. */
  const spent = new Map<string, number>()
  const setDue = (name: string, isDue: boolean): void =>
    void (isDue && !spent.has(name) ? due.add(name) : due.delete(name))
  return {
    setDue,
    forgetDue: () => due.clear(),
    judge(name, now) {
      for (const [oldest, at] of spent) {
        if (at > now - windowMs) break
        spent.delete(oldest)
      }
      setDue(name, true)
      return judgeDeletes(maxDeletes, due.size, spent.size)
    },
    spend(name, now) {
      due.delete(name)
      spent.delete(name)
      spent.set(name, now)
    }
  }
}
