import type { Actors } from "./port-plan.js"
import type { Trial } from "./trial.js"

const SLOW_MOVE_MS = 250
const STALL_MS = 20_000
const MAX_MOVES_AT_ONCE = 10_000

/** Moves the actors. They answer every write at once, unless a fault has slowed them down. */
export class Pace {
  readonly casts = new Set<Actors>()
  private slow = false
  private ticking = false
  private lastMover = ""
  private readonly stalled = new Set<string>()

  constructor(private readonly trial: Trial) {}

  get behind(): boolean {
    return this.slow || this.stalled.size > 0
  }

  private move(cast: Actors, name: string): boolean {
    const move = this.trial.breach || this.stalled.has(name) ? undefined : cast.step(name)
    if (move === undefined) return false
    this.trial.story?.move(`${name} ${move}`)
    this.trial.changed()
    return true
  }

  /** Gives the names of those that moved. */
  private settle(): readonly string[] {
    const movers: string[] = []
    for (let before = -1; movers.length > before;) {
      before = movers.length
      for (const cast of this.casts) for (const name of cast.names) if (this.move(cast, name)) movers.push(name)
      if (movers.length > MAX_MOVES_AT_ONCE) this.trial.fail("it comes to an end", "The actors never settle.")
    }
    return movers
  }

  private tick(): void {
    this.ticking = false
    const all = [...this.casts].flatMap((cast) => cast.names.map((name) => ({ cast, name })))
    const next = all.findIndex(({ name }) => name === this.lastMover) + 1
    const mover = [...all.slice(next), ...all.slice(0, next)].find(({ cast, name }) => this.move(cast, name))
    if (!mover) return
    this.lastMover = mover.name
    this.nudge()
  }

  /** Something has changed, so the actors may have work. Gives the names of those that moved at once. */
  nudge(): readonly string[] {
    if (!this.slow) return this.settle()
    if (!this.ticking) this.trial.loop.after(SLOW_MOVE_MS, () => this.tick())
    this.ticking = true
    return []
  }

  /** Time has passed, which may be what an actor was waiting for. */
  poll(): void {
    if (!this.slow) this.settle()
  }

  afterWrite(point: string): void {
    const { script, story, loop } = this.trial
    if (this.casts.size === 0) return
    if (this.slow || !script.concerns(point)) return void this.nudge()
    const names = [...this.casts].flatMap((cast) => cast.names)
    this.slow = script.strikes(point, "lag")
    if (this.slow) story?.fault("from here on the actors are slow")
    const stalled = names.find((name) => script.strikes(point, "stall", name))
    if (stalled !== undefined) {
      story?.fault(`${stalled} stalls for ${STALL_MS / 1000} s`)
      this.stalled.add(stalled)
      loop.after(STALL_MS, () => this.stalled.delete(stalled) && this.nudge())
    }
    const movers = new Set(this.nudge())
    // Slowing down an actor with nothing to do would only repeat another schedule.
    if (stalled !== undefined || movers.size === 0) return
    script.offer(point, "lag")
    for (const name of movers) script.offer(point, "stall", name)
  }

  catchUp(): void {
    this.slow = false
    this.stalled.clear()
    this.settle()
  }
}
