import { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"

export const bytesOfKiB = (sizeKiB: number): bigint => BigInt(sizeKiB) * 1024n

/** Rounds up: the wire has only whole KiB, and a volume is never smaller than was asked. */
export function wholeKiB(sizeBytes: bigint): Effect.Effect<number, PortError> {
  const sizeKiB = Number((sizeBytes + 1023n) / 1024n)
  if (Number.isSafeInteger(sizeKiB)) return Effect.succeed(sizeKiB)
  const message = `A size of ${sizeBytes} bytes is beyond what the REST API can carry.`
  return Effect.fail(new PortError({ reason: "Invalid", code: "ControllerRejected", message }))
}
