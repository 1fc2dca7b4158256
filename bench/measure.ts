import { readFileSync } from "node:fs"
import process from "node:process"

/** For a process that is timed. `NODE_EXTRA_CA_CERTS` alone can treble a bare start, and so flatter a ratio. */
export const PLAIN_ENV = { PATH: process.env.PATH }

/** This process's peak memory. `maxRSS` would not do: it starts from that of the parent. */
export const peakMiB = (): number =>
  Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1]) / 1024

/** One line of the benchmark table: the product beside a peer, measured in the same run. */
export interface Row {
  readonly work: string
  readonly peer: string
  readonly unit: string
  readonly productValue: number
  readonly peerValue: number
  /** The most that product / peer may be. Leave it out for a figure that is only reported. */
  readonly atMost?: number
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2
}

export async function elapsedMs(work: () => unknown): Promise<number> {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** Takes turns, so that a busy spell of the machine falls on both sides. Each side returns its own measurement. */
export async function alternate(
  rounds: number,
  product: (round: number) => Promise<number>,
  peer: (round: number) => Promise<number>
): Promise<Pick<Row, "productValue" | "peerValue">> {
  const productValues: number[] = []
  const peerValues: number[] = []
  for (let round = 0; round < rounds; round++) {
    const sides = [async () => productValues.push(await product(round)), async () => peerValues.push(await peer(round))]
    for (const side of round % 2 === 0 ? sides : sides.toReversed()) await side()
  }
  return { productValue: median(productValues), peerValue: median(peerValues) }
}

/** The port, which now adds the name of each method called to `calls`. */
export const logged = <Port extends object>(port: Port, calls: string[]): Port =>
  new Proxy(port, {
    get(target, name) {
      const member: unknown = Reflect.get(target, name)
      if (typeof member !== "function") return member
      return (...args: unknown[]): unknown => (calls.push(String(name)), Reflect.apply(member, target, args))
    }
  })
