import * as Schema from "effect/Schema"
import type { RebuildRecord } from "./record.js"

const Text = Schema.String
const maybeText = Schema.optional(Text)
const maybeTexts = Schema.optional(Schema.Array(Text))
const Time = Schema.Number.pipe(Schema.between(0, 8.64e15))
const identity = { name: Text, uid: Text }

/** A rebuild's journal record, in format 1. */
export const RebuildRecordSchema: Schema.Schema<RebuildRecord> = Schema.Struct({
  format: Schema.Literal(1),
  id: Text,
  phase: Schema.Literal("started", "committed", "finished", "abandoned"),
  lockToken: maybeText,
  yielded: Schema.optional(Schema.Boolean),
  mark: Text,
  startedAt: Time,
  committedAt: Schema.optional(Time),
  nodeMissingSince: Schema.optional(Time),
  workload: Schema.Struct({ kind: Text, name: Text }),
  pod: Schema.Struct({ name: Text, uid: maybeText }),
  node: Schema.optional(Schema.Struct({ ...identity, hostname: Text })),
  claims: Schema.Array(
    Schema.Struct({
      template: Text,
      name: Text,
      labels: Schema.Record({ key: Text, value: Text }),
      uid: maybeText,
      requestedBytes: Schema.optional(Text.pipe(Schema.pattern(/^\d{1,19}$/))),
      volume: Schema.optional(Schema.Struct({ name: Text, uid: maybeText })),
      nodes: Schema.optional(Schema.Array(Schema.Struct(identity))),
      volumeState: Schema.optional(Schema.Literal("Present", "NodeNotReady", "VolumeLost", "NodeReplaced")),
      snapshot: Schema.optional(Schema.Struct(identity)),
      temporary: maybeText,
      restored: Schema.optional(Schema.Struct({ ...identity, claimUid: Text, reclaimPolicy: Text })),
      strayUids: maybeTexts,
      replacement: Schema.optional(Schema.Struct({ uid: Text, volume: Text }))
    })
  ),
  helperPod: maybeText,
  restorePodFingerprint: maybeText,
  stuckPodUids: maybeTexts,
  nudgeVersion: maybeText
})
