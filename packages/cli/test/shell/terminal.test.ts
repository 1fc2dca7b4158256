import { InvalidArgumentError } from "commander"
import fc from "fast-check"
import { afterEach, expect, it, vi } from "vitest"
import { duration } from "../../src/shell/declare.js"
import { progressPrinter } from "../../src/shell/progress.js"
import { aligned, paint, printable } from "../../src/shell/terminal.js"

afterEach(() => vi.unstubAllEnvs())

function screen(isTTY) {
  vi.stubEnv("TERM", "xterm")
  const stream = { isTTY, columns: 80, text: "", write: (chunk) => (stream.text += chunk) }
  return stream
}

it("keeps a name from steering the terminal", () => {
  expect(printable("dé\u001b[2J\n\u202e")).toBe("dé\\u001b[2J\\u000a\\u202e")
})

it("aligns columns", () => {
  expect(
    aligned([
      ["NAME", "SIZE"],
      ["a-long-one", "1Gi"]
    ])
  ).toEqual(["NAME         SIZE", "a-long-one   1Gi"])
})

it("colours a terminal only, and not under NO_COLOR", () => {
  vi.stubEnv("NO_COLOR", "")
  expect(paint(screen(true), "red", "x")).toBe("\u001b[31mx\u001b[0m")
  expect(paint(screen(false), "red", "x")).toBe("x")
  vi.stubEnv("NO_COLOR", "1")
  expect(paint(screen(true), "red", "x")).toBe("x")
})

it("draws a bar for bytes on a terminal only", () => {
  const step = { action: "Fill", description: "Fill it" }
  const [terminal, pipe] = [screen(true), screen(false)]
  for (const stream of [terminal, pipe]) {
    const { print } = progressPrinter(stream)
    print({ type: "StepStarted", step })
    print({ type: "Bytes", step, doneBytes: 1n << 20n, totalBytes: 2n << 20n })
  }
  expect(terminal.text).toContain("50%  1 of 2 MiB")
  expect(pipe.text).toBe("- Fill it\n")
})

it("reads durations, and wants a unit", () => {
  expect(["90s", "1h30m", "250ms", "1.5s"].map((text) => duration(text))).toEqual([90_000, 5_400_000, 250, 1500])
  for (const text of ["90", "0s", "-1s", "501h", "1d"]) expect(() => duration(text)).toThrow(InvalidArgumentError)
})

it("gives a duration that a timer can hold or a usage error, whatever the text", () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(..."0159.msh") }), (text) => {
      try {
        const ms = duration(text)
        return Number.isInteger(ms) && ms > 0 && ms < 2 ** 31
      } catch (error) {
        return error instanceof InvalidArgumentError
      }
    }),
    { numRuns: 2000 }
  )
})
