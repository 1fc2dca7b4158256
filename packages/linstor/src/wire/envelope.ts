import * as Schema from "effect/Schema"
import { Props, Text, Texts } from "./fields.js"
import { severityOf } from "./ret-code.js"

/** Takes only what `parseJson` kept exact: a code that was rounded on its way is no safe integer, and fails. */
const Int64 = Schema.transform(Schema.Union(Schema.BigIntFromSelf, Schema.Int), Schema.BigIntFromSelf, {
  strict: true,
  decode: (value) => BigInt(value),
  encode: (value) => value
})

/** One entry of the envelope. */
export const ApiCallRc = Schema.Struct({
  ret_code: Int64,
  message: Text,
  cause: Text,
  details: Text,
  correction: Text,
  error_report_ids: Texts,
  obj_refs: Props,
  created_at: Text
})
export type ApiCallRc = typeof ApiCallRc.Type

/** What writes and errors answer with. An entry can be an error whatever the HTTP status says. */
export const Envelope = Schema.Array(ApiCallRc)
export type Envelope = typeof Envelope.Type

export const errorsOf = (envelope: Envelope): Envelope =>
  envelope.filter((entry) => severityOf(entry.ret_code) === "error")
