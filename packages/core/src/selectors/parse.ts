import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { int64Of, type LabelRequirement, type LabelSelector, type Selector } from "./selector.js"
import { isLabelValue, isQualifiedName } from "./syntax.js"

const MAX_LENGTH = 65_536
const MAX_TERMS = 256
const MAX_VALUES = 1024

const TOKEN = /[!=]=|[!=(),<>]|[^!=(),<> \t\r\n]+/g
const SYMBOL = /^[!=(),<>]/
const COMPARISONS = new Map<string, LabelRequirement["operator"]>([
  ["=", "In"],
  ["==", "In"],
  ["!=", "NotIn"],
  [">", "Gt"],
  ["<", "Lt"]
])

const invalid = (problem: string): InvalidInputError =>
  new InvalidInputError(
    "InvalidSelector",
    `The label selector ${problem}.`,
    "Write terms joined by commas, such as tier=fast,zone in (a,b),!legacy."
  )

const shown = (value: unknown): string => (typeof value === "string" ? quoted(value) : `of type ${typeof value}`)

function requirement(key: unknown, operator: LabelRequirement["operator"], given: unknown[]): LabelRequirement {
  if (typeof key !== "string" || !isQualifiedName(key)) throw invalid(`has a key ${shown(key)} that no label can have`)
  if (given.length > MAX_VALUES) throw invalid(`lists more than ${MAX_VALUES} values for ${quoted(key)}`)
  const values = given.map((value) => {
    if (typeof value === "string" && isLabelValue(value)) return value
    throw invalid(`gives ${quoted(key)} a value ${shown(value)} that no label can have`)
  })
  if ((operator === "Gt" || operator === "Lt") && int64Of(values[0] ?? "") === undefined) {
    throw invalid(`compares ${quoted(key)} with something other than a whole number`)
  }
  return { key, operator, values: [...new Set(values)].sort() }
}

function parseText(text: string): LabelRequirement[] {
  if (text.length > MAX_LENGTH) throw invalid(`is longer than ${MAX_LENGTH} characters`)
  const tokens: readonly string[] = text.match(TOKEN) ?? []
  let position = 0

  const skip = (token: string): boolean => tokens[position] === token && ++position > 0
  const expected = (what: string): InvalidInputError => {
    const found = tokens[position]
    return invalid(`${quoted(text)} ${found === undefined ? "ends" : `has ${quoted(found)}`} where ${what} should be`)
  }
  /** The empty word is a valid value, and no valid key. */
  const word = (): string => {
    const token = tokens[position]
    if (token === undefined || SYMBOL.test(token)) return ""
    position++
    return token
  }
  const valueSet = (): string[] => {
    if (!skip("(")) throw expected("an opening bracket")
    const values = [word()]
    while (skip(",")) values.push(word())
    if (!skip(")")) throw expected("a closing bracket")
    return values
  }
  const term = (): LabelRequirement => {
    const negated = skip("!")
    const key = word()
    if (key === "") throw expected("a key")
    if (negated) return requirement(key, "DoesNotExist", [])
    if (skip("in")) return requirement(key, "In", valueSet())
    if (skip("notin")) return requirement(key, "NotIn", valueSet())
    for (const [symbol, operator] of COMPARISONS) if (skip(symbol)) return requirement(key, operator, [word()])
    return requirement(key, "Exists", [])
  }

  if (tokens.length === 0) return []
  const terms = [term()]
  while (skip(",")) terms.push(term())
  if (position < tokens.length) throw expected("an operator or a comma")
  return terms
}

/** A misspelt field must not pass, since the selector would then match more than was meant. */
function fieldsOf(value: unknown, what: string, known?: readonly string[]): Record<string, unknown> {
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw invalid(`needs an object as ${what}`)
  const unknown = known && Object.keys(value).find((field) => !known.includes(field))
  if (unknown !== undefined) throw invalid(`has an unknown field ${quoted(unknown)} in ${what}`)
  return value as Record<string, unknown>
}

function listOf(value: unknown, what: string): unknown[] {
  if (value === undefined || value === null) return []
  if (!Array.isArray(value)) throw invalid(`needs a list as ${what}`)
  return value
}

function parseExpression(expression: unknown): LabelRequirement {
  const { key, operator, values } = fieldsOf(expression, "an expression", ["key", "operator", "values"])
  const listed = listOf(values, "values")
  if (operator === "In" || operator === "NotIn") {
    if (listed.length === 0) throw invalid(`gives ${operator} no values`)
  } else if (operator === "Exists" || operator === "DoesNotExist") {
    if (listed.length > 0) throw invalid(`gives values to ${operator}, which takes none`)
  } else {
    throw invalid(`has an operator ${shown(operator)} that is not In, NotIn, Exists or DoesNotExist`)
  }
  return requirement(key, operator, listed)
}

function parseObject(selector: unknown): LabelRequirement[] {
  const { matchLabels, matchExpressions } = fieldsOf(selector, "its top level", ["matchLabels", "matchExpressions"])
  return [
    ...Object.entries(fieldsOf(matchLabels ?? {}, "matchLabels")).map(([key, value]) =>
      requirement(key, "In", [value])
    ),
    ...listOf(matchExpressions, "matchExpressions").map(parseExpression)
  ]
}

/**
 * Reads a Kubernetes label selector, given as text or as an object.
 *
 * @throws {@link InvalidInputError} if the API server would refuse it, or if it has more than 256 terms.
 */
export function parseSelector(selector: LabelSelector): Selector {
  const terms = typeof selector === "string" ? parseText(selector) : parseObject(selector)
  if (terms.length > MAX_TERMS) throw invalid(`has more than ${MAX_TERMS} terms`)
  return terms
}
