import * as Scheduler from "effect/Scheduler"

/** When every trial starts: 2026-01-01T00:00:00Z. */
const START_MS = 1_767_225_600_000
const OPERATIONS_PER_TURN = 2048

interface Timer {
  readonly at: number
  readonly fire: () => void
}

/** An event loop whose time moves only when told to. Every fiber of a trial runs on it, in one fixed order. */
export class VirtualLoop {
  now = START_MS
  /** Counts signs of life, so that whoever drives the loop can tell whether anything happened while it looked away. */
  stirrings = 0
  readonly scheduler: Scheduler.Scheduler = Scheduler.make(
    (task) => {
      this.tasks.push(task)
      this.stir()
    },
    // As Effect's default, which looks the limit up before every operation.
    (fiber) => fiber.currentOpCount > OPERATIONS_PER_TURN && 0
  )
  private tasks: (() => void)[] = []
  private timers: Timer[] = []
  private onStir: (() => void) | undefined

  stir(): void {
    this.stirrings++
    this.onStir?.()
  }

  /** Gives the function that cancels the timer. */
  after(ms: number, fire: () => void): () => void {
    const timer = { at: this.now + Math.max(ms, 0), fire }
    this.timers.splice(this.timers.findLastIndex((other) => other.at <= timer.at) + 1, 0, timer)
    this.stir()
    return () => void (this.timers = this.timers.filter((other) => other !== timer))
  }

  /** When the next timer is due: `Infinity` if there is none. */
  get nextAt(): number {
    return this.timers[0]?.at ?? Infinity
  }

  drain(): void {
    const { stackTraceLimit } = Error
    // A trial makes errors by the dozen, and stories show only their messages.
    Error.stackTraceLimit = 0
    try {
      while (this.tasks.length > 0) for (const task of this.tasks.splice(0)) task()
    } finally {
      Error.stackTraceLimit = stackTraceLimit
    }
  }

  /** Jumps to the next timer and fires it. */
  advance(): void {
    const timer = this.timers.shift()
    if (!timer) return
    this.now = timer.at
    timer.fire()
  }

  /** Whether anything stirs within `ms` of real time. With 0, before the Promises now pending have all run. */
  stirsWithin(ms: number): Promise<boolean> {
    const before = this.stirrings
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timeout)
        this.onStir = undefined
        resolve(this.stirrings !== before)
      }
      const timeout = ms > 0 ? setTimeout(() => setImmediate(end), ms) : undefined
      if (ms > 0) this.onStir = end
      else setImmediate(end)
    })
  }
}
