import type { LayerProbe, Refuse, Wait } from "@volguard/core"
import * as Effect from "effect/Effect"
import { PortError } from "../ports/port-error.js"

/** A decision's refusal or wait, as the error that a port's caller understands. */
export const errorOfVerdict = (verdict: Refuse | Wait): PortError =>
  verdict._tag === "Refuse"
    ? new PortError({ reason: "Refused", code: verdict.code, message: verdict.message, remedy: verdict.remedy })
    : new PortError({ reason: "Unavailable", code: verdict.code, message: verdict.message })

export const deviceRefusal = (fields: { code: string; message: string; remedy: string }): PortError =>
  new PortError({ reason: "Refused", ...fields })

export const idTaken = (id: string): PortError =>
  deviceRefusal({
    code: "DeviceExists",
    message: `Device ${id} exists, and was made by another request.`,
    remedy: "Give each device an id that has never been used."
  })

/** Fails, in a way that is retried, if any of these probes did. */
export function requireConclusive(id: string, probes: readonly LayerProbe[]): Effect.Effect<void, PortError> {
  const blind = probes.find(({ found }) => found === "unknown")
  if (blind === undefined) return Effect.void
  const message = `Could not tell the state of device ${id}: ${blind.detail}.`
  return new PortError({ reason: "Unavailable", code: "ProbeInconclusive", message })
}
