// What a controller cannot do, or cannot do safely. Each is judged before the first write, and again at its own.
import type { LayerStack, StoreReadiness } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import type { Dialect } from "./dialect.js"

export type Obstacle = NonNullable<StoreReadiness["obstacle"]>

export const unsupported = (message: string, remedy: string): Obstacle => ({
  code: "ControllerUnsupported",
  message,
  remedy
})

export const refusal = (obstacle: Obstacle): PortError => new PortError({ reason: "Refused", ...obstacle })

export const filesystemObstacle = (filesystem: string | undefined): Obstacle | undefined =>
  filesystem === undefined
    ? undefined
    : unsupported(
        "A LINSTOR controller formats any volume on which its probe finds nothing, so volguard does not ask it to.",
        "Create the volume without a filesystem, and format it where it is attached."
      )

export const replicaObstacle = (count: number, layers: LayerStack): Obstacle | undefined =>
  count <= 1 || layers.includes("DRBD")
    ? undefined
    : unsupported(
        `The layers ${layers.join(",")} do not replicate, so a second replica would be a separate volume.`,
        "Ask for one replica, or use a stack with DRBD."
      )

export const nameObstacle = ({ server }: Dialect, name: string): Obstacle | undefined =>
  server.kind !== "blockstor" || /^[a-z0-9-]*[a-z0-9]$/i.test(name)
    ? undefined
    : {
        code: "ControllerRejectsName",
        message: `blockstor does not take the name ${quoted(name)}.`,
        remedy: "Use only letters, digits and hyphens, and end with a letter or digit."
      }

/** The spelling under which a new object is created. Names ignore case, and blockstor takes only lower case. */
export function newName(dialect: Dialect, name: string): Effect.Effect<string, PortError> {
  const obstacle = nameObstacle(dialect, name)
  return obstacle ? refusal(obstacle) : Effect.succeed(dialect.server.kind === "blockstor" ? name.toLowerCase() : name)
}
