import process from "node:process"

/** Escapes what a terminal would obey, so that a name from a user or a backend stays text. */
export const printable = (text: string): string =>
  text.replace(
    /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`
  )

const SGR = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const

export type Colour = keyof typeof SGR

export const isInteractive = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== "dumb"

export const paint = (stream: NodeJS.WriteStream, colour: Colour, text: string): string =>
  isInteractive(stream) && !process.env.NO_COLOR ? `\u001b[${SGR[colour]}m${text}\u001b[0m` : text

/** Lays rows out in columns, one line each. */
export function aligned(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable))
  const widths: number[] = []
  for (const row of cells) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)))
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("   ")
      .trimEnd()
  )
}
