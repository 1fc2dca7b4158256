import type { JournalRecord, ResourceQuota, VolumeAttachment } from "@volguard/core"
import { quoted, type SetRecord } from "@volguard/core/internal"
import { QuantitySchema, StatefulSetSchema } from "@volguard/core/schema"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { PortError } from "../ports/port-error.js"

const Bytes = Schema.compose(Schema.String.pipe(Schema.pattern(/^\d{1,19}$/)), Schema.BigInt)
const Quantities = Schema.optional(Schema.Record({ key: Schema.String, value: QuantitySchema }))
const metadata = Schema.Struct({ name: Schema.String, uid: Schema.String, resourceVersion: Schema.String })

export const ResourceQuotaSchema: Schema.Schema<ResourceQuota> = Schema.Struct({
  metadata,
  spec: Schema.optional(Schema.Struct({ scopes: Schema.optional(Schema.Array(Schema.String)) })),
  status: Schema.optional(Schema.Struct({ hard: Quantities, used: Quantities }))
})

export const VolumeAttachmentSchema: Schema.Schema<VolumeAttachment> = Schema.Struct({
  metadata,
  spec: Schema.Struct({
    nodeName: Schema.String,
    source: Schema.Struct({ persistentVolumeName: Schema.optional(Schema.String) })
  })
})

export const CsiDebtSchema = Schema.Struct({
  format: Schema.Literal(1),
  driver: Schema.String,
  volumeId: Schema.String,
  since: Schema.String,
  progress: Schema.partial(
    Schema.Struct({ unansweredBytes: Bytes, grownBytes: Bytes, nodeOwed: Schema.Boolean, replyLost: Schema.Boolean })
  )
})

export const SetRecordSchema: Schema.Schema<SetRecord> = Schema.Struct({
  format: Schema.Literal(1),
  name: Schema.String,
  since: Schema.String,
  lockToken: Schema.optional(Schema.String),
  saved: Schema.optional(
    Schema.Struct({
      // Checked and not decoded, so that every field comes back as it was.
      set: Schema.declare(Schema.is(StatefulSetSchema)),
      size: QuantitySchema,
      template: Schema.optional(Schema.String),
      restoredAs: Schema.optional(Schema.String)
    })
  ),
  stop: Schema.optional(Schema.Struct({ ...metadata.fields, claim: Schema.String })),
  evictFirst: Schema.optional(Schema.Boolean)
})

/** Decodes the record of an expansion. One that cannot be read is left as it is. */
export const decodeRecord = <A, I>(
  schema: Schema.Schema<A, I>,
  { key, value }: JournalRecord
): Effect.Effect<A, PortError> =>
  Option.match(Schema.decodeUnknownOption(schema)(value), {
    onSome: Effect.succeed,
    onNone: () =>
      new PortError({
        reason: "Refused",
        code: "UnreadableRecord",
        message: `The journal record ${quoted(key)} is not an expansion of format 1.`,
        remedy: "If a newer volguard wrote it, upgrade. If it was edited, put back what it held."
      })
  })
