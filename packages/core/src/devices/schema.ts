import * as Schema from "effect/Schema"
import type { DeviceRecord } from "./record.js"

/** The format of the device records that this release writes. */
export const DEVICE_RECORD_FORMAT = 1

const flag = Schema.optional(Schema.Boolean)
const text = Schema.optional(Schema.String)

const Layer = Schema.Struct({
  kind: Schema.NonEmptyString,
  state: Schema.Literal("new", "initialising", "initialised", "copied"),
  settings: Schema.Record({ key: Schema.String, value: Schema.String }),
  fittedBytes: Schema.optional(Schema.PositiveBigInt),
  growing: flag,
  adopted: flag
})

/** A device record as it is stored, with sizes as decimal strings. */
export const StoredDeviceRecord: Schema.Schema<
  DeviceRecord & { readonly format: typeof DEVICE_RECORD_FORMAT },
  unknown
> = Schema.compose(
  Schema.Unknown,
  Schema.Struct({
    format: Schema.Literal(DEVICE_RECORD_FORMAT),
    id: Schema.NonEmptyString,
    pool: Schema.NonEmptyString,
    phase: Schema.Literal("preparing", "filling", "ready"),
    layers: Schema.Array(Layer).pipe(Schema.minItems(1)),
    sizeBytes: Schema.PositiveBigInt,
    copyOf: text,
    renewed: Schema.optional(Schema.Array(Schema.String)),
    handedTo: text,
    attachment: Schema.optional(Schema.Struct({ mountPoint: text, ready: Schema.Boolean })),
    used: flag,
    opened: flag,
    frozenAt: text
  })
)
