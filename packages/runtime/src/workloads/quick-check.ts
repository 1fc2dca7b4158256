// Effect's decoder builds a copy of all that it checks, which costs several times the check itself. Readers keep the
// very object, so they ask the decoder only about one that this check does not pass.
import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import type * as Schema from "effect/Schema"
import type * as AST from "effect/SchemaAST"

type Check = (value: unknown) => boolean

const isFields = (value: unknown): value is Readonly<Record<PropertyKey, unknown>> =>
  typeof value === "object" && value !== null && !Array.isArray(value)

const unsure: Check = () => false

function structCheck({ propertySignatures, indexSignatures }: AST.TypeLiteral): Check {
  if (indexSignatures.some(({ parameter }) => parameter._tag !== "StringKeyword")) return unsure
  const fields = propertySignatures.map(({ name, type, isOptional }) => ({ name, isOptional, check: checkOf(type) }))
  const ofEach = indexSignatures.map(({ type }) => checkOf(type))
  return (value) => {
    if (!isFields(value)) return false
    for (const { name, isOptional, check } of fields)
      if (!(name in value ? check(value[name]) : isOptional)) return false
    for (const check of ofEach) if (!Object.values(value).every(check)) return false
    return true
  }
}

function listCheck({ elements, rest: [item, ...after] }: AST.TupleType): Check {
  if (!item || elements.length + after.length > 0) return unsure
  const check = checkOf(item.type)
  return (value) => Array.isArray(value) && value.findIndex((each) => !check(each)) === -1
}

function checkOf(ast: AST.AST): Check {
  switch (ast._tag) {
    case "StringKeyword":
      return (value) => typeof value === "string"
    case "NumberKeyword":
      return (value) => typeof value === "number"
    case "BooleanKeyword":
      return (value) => typeof value === "boolean"
    case "UndefinedKeyword":
      return (value) => value === undefined
    case "UnknownKeyword":
      return () => true
    case "Literal":
      return (value) => value === ast.literal
    case "TypeLiteral":
      return structCheck(ast)
    case "TupleType":
      return listCheck(ast)
    case "Union": {
      const members = ast.types.map(checkOf)
      return (value) => members.some((check) => check(value))
    }
    case "Refinement": {
      const check = checkOf(ast.from)
      return (value) => check(value) && Option.isNone(ast.filter(value, {}, ast))
    }
    default:
      return unsure
  }
}

/** True only of a value that the schema admits. False proves nothing. It is compiled at its first use. */
export function quickCheck<A>(schema: Schema.Schema<A>): Check {
  let check: Check | undefined
  return (value) => (check ??= checkOf(schema.ast))(value)
}

/** As `Schema.is`, which it falls back on. */
export function quickGuard<A>(schema: Schema.Schema<A>): (value: unknown) => value is A {
  const surely = quickCheck(schema)
  return (value): value is A => surely(value) || ParseResult.is(schema)(value)
}
