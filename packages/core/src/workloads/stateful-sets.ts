import type { StatefulSet } from "./views.js"

/** The ordinals that the set wants a pod for, lowest first. */
export const ordinalsOf = ({ spec }: StatefulSet): readonly number[] =>
  Array.from({ length: spec.replicas ?? 1 }, (_, index) => (spec.ordinals?.start ?? 0) + index)

export const podNameOf = (setName: string, ordinal: number): string => `${setName}-${ordinal}`

export const claimNameOf = (template: string, setName: string, ordinal: number): string =>
  `${template}-${podNameOf(setName, ordinal)}`

/** Splits `db-1` into `db` and 1. */
export function splitOrdinal(name: string): { readonly stem: string; readonly ordinal: number } | undefined {
  const [, stem, digits] = /^(.+)-(0|[1-9]\d{0,9})$/.exec(name) ?? []
  return stem === undefined ? undefined : { stem, ordinal: Number(digits) }
}

/** The ordinal whose claim of this template has this name, whether or not the set now wants that ordinal. */
export function ordinalOfClaim(template: string, setName: string, claimName: string): number | undefined {
  const split = splitOrdinal(claimName)
  return split?.stem === `${template}-${setName}` ? split.ordinal : undefined
}

/** The labels that the controller puts on every claim of the set, as a selector in text form. */
export const matchLabelsSelector = ({ spec }: StatefulSet): string =>
  Object.entries(spec.selector.matchLabels ?? {})
    .map(([key, value]) => `${key}=${value}`)
    .join(",")
