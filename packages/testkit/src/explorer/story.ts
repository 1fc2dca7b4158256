interface Entry {
  readonly lines: string[]
  readonly ofActors: boolean
  times: number
}

/** Each process gets a server on a new port, which clients put in their errors. A replay must read the same. */
export const withoutPorts = (line: string): string => line.replace(/(?<=127\.0\.0\.1):\d+/g, "")

/** What happened in a trial, in order. Reads appear only where a fault struck them. */
export class Story {
  private readonly entries: Entry[] = []

  event(text: string): void {
    const line = withoutPorts(text)
    const last = this.entries.at(-1)
    if (last?.lines[0] === line) last.times++
    else this.entries.push({ lines: [line], ofActors: false, times: 1 })
  }

  fault(line: string): void {
    this.event(`FAULT: ${line}`)
  }

  /** Moves in a row share a number. */
  move(line: string): void {
    const last = this.entries.at(-1)
    if (last?.ofActors) last.lines.push(line)
    else this.entries.push({ lines: [line], ofActors: true, times: 1 })
  }

  told(title: string, ...closing: readonly string[]): string {
    const numbered = this.entries.map(({ lines, times }, index) => {
      const repeats = times > 1 ? ` (${times} times)` : ""
      return `${String(index + 1).padStart(3)}. ${lines.join("\n     ")}${repeats}`
    })
    return [title, ...numbered, ...closing, ""].join("\n")
  }
}
