/** A `metav1.LabelSelector`, as found in a workload's `spec.selector`. */
export interface LabelSelectorObject {
  readonly matchLabels?: Readonly<Record<string, string>> | null
  readonly matchExpressions?:
    readonly { readonly key: string; readonly operator: string; readonly values?: readonly string[] | null }[] | null
}

/** A label selector as a caller may give it: text such as `tier in (fast,slow),!legacy`, or an object. */
export type LabelSelector = string | LabelSelectorObject

/** One term of a selector. `Gt` and `Lt` exist in the text form only. */
export interface LabelRequirement {
  readonly key: string
  readonly operator: "In" | "NotIn" | "Exists" | "DoesNotExist" | "Gt" | "Lt"
  /** Sorted, without repeats. */
  readonly values: readonly string[]
}

/** A parsed selector. Every term must hold, so the empty one matches everything. */
export type Selector = readonly LabelRequirement[]

/** Reads a label's value as Kubernetes does for `>` and `<`. */
export function int64Of(text: string): bigint | undefined {
  const value = /^\d+$/.test(text) ? BigInt(text) : undefined
  return value !== undefined && value < 2n ** 63n ? value : undefined
}

function holds({ operator, values }: LabelRequirement, value: string | undefined): boolean {
  if (value === undefined) return operator === "NotIn" || operator === "DoesNotExist"
  switch (operator) {
    case "In":
      return values.includes(value)
    case "NotIn":
      return !values.includes(value)
    case "Exists":
      return true
    case "DoesNotExist":
      return false
    case "Gt":
    case "Lt": {
      const [actual, bound] = [int64Of(value), int64Of(values[0] ?? "")]
      return actual !== undefined && bound !== undefined && (operator === "Gt" ? actual > bound : actual < bound)
    }
  }
}

/** Whether an object with these labels is selected. */
export const matchesSelector = (selector: Selector, labels: Readonly<Record<string, string>> | undefined): boolean =>
  selector.every((term) => holds(term, labels && Object.hasOwn(labels, term.key) ? labels[term.key] : undefined))

function formatRequirement({ key, operator, values }: LabelRequirement): string {
  const listed = values.join(",")
  switch (operator) {
    case "In":
      return values.length === 1 ? `${key}=${listed}` : `${key} in (${listed})`
    case "NotIn":
      return values.length === 1 ? `${key}!=${listed}` : `${key} notin (${listed})`
    case "Exists":
      return key
    case "DoesNotExist":
      return `!${key}`
    case "Gt":
      return `${key}>${listed}`
    case "Lt":
      return `${key}<${listed}`
  }
}

/** Writes a selector in the text form that the API server's `labelSelector` takes. */
export const formatSelector = (selector: Selector): string => selector.map(formatRequirement).join(",")
