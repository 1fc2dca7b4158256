import * as Schema from "effect/Schema"

/** A field that may be absent. Go clients and servers write `null` for an empty list or map, which means the same. */
export const maybe = <S extends Schema.Schema.All>(schema: S): Schema.optionalWith<S, { nullable: true }> =>
  Schema.optionalWith(schema, { nullable: true })

export const Text = maybe(Schema.String)
export const Texts = maybe(Schema.Array(Schema.String))
export const Flag = maybe(Schema.Boolean)
export const Count = maybe(Schema.Int)
export const Props = maybe(Schema.Record({ key: Schema.String, value: Schema.String }))

/** A size in KiB. As a safe integer it is exact up to 8 EiB. */
export const KiB = Schema.Int.pipe(Schema.nonNegative())

/** Property edits, as every route that takes them spells them. They apply in this order, so a deletion wins. */
export const propertyTriple = { override_props: Props, delete_props: Texts, delete_namespaces: Texts }

export const PropertyTriple = Schema.Struct(propertyTriple)
export type PropertyTriple = typeof PropertyTriple.Type
