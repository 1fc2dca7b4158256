import { refuse, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { MARKER_NAMESPACE, type Properties } from "../properties/properties.js"
import type { Group } from "../store/model.js"

/** Where replicas may go. An empty list allows anything. */
export interface PlacementFilter {
  readonly count?: number
  readonly nodes?: readonly string[]
  readonly pools?: readonly string[]
  /** Kinds of pool. */
  readonly providers?: readonly string[]
}

/** What LINSTOR's clients keep on a group besides its layers and properties. */
export interface GroupSettings extends PlacementFilter {
  readonly description?: string
  /** The numbers of its volume groups, in order. */
  readonly volumeNumbers?: readonly number[]
}

/** In a property of the group, so that they come and go atomically with it. */
const SETTINGS_KEY = `${MARKER_NAMESPACE}/group-settings`
const FORMAT = 1

const isText = (value: unknown): boolean => typeof value === "string"
const listOf = (isItem: (item: unknown) => boolean) => (value: unknown) => Array.isArray(value) && value.every(isItem)

const FIELD_CHECKS: Readonly<Record<keyof GroupSettings, (value: unknown) => boolean>> = {
  description: isText,
  count: Number.isInteger,
  nodes: listOf(isText),
  pools: listOf(isText),
  providers: listOf(isText),
  volumeNumbers: listOf(Number.isInteger)
}

/** Gives `undefined` for settings in a newer format, or damaged ones. */
export function readGroupSettings(group: Group): GroupSettings | undefined {
  const text = group.properties[SETTINGS_KEY]
  if (text === undefined) return {}
  try {
    const { format, ...fields } = JSON.parse(text) as Record<string, unknown>
    const fits = Object.entries(FIELD_CHECKS).every(([name, check]) => !(name in fields) || check(fields[name]))
    return format === FORMAT && fits ? fields : undefined
  } catch {
    return undefined
  }
}

export const withGroupSettings = (properties: Properties, settings: GroupSettings): Properties => ({
  ...properties,
  [SETTINGS_KEY]: JSON.stringify({ format: FORMAT, ...settings })
})

/** The fields of `newer` that are set, over those of `older`. */
export const overlay = <Fields extends object>(older: Fields, newer: Fields): Fields => ({
  ...older,
  ...Object.fromEntries(Object.entries(newer).filter(([, value]) => value !== undefined))
})

export const unreadableGroupSettings = (group: Group): Refuse =>
  refuse(
    "UnreadableGroupSettings",
    `The settings of the group ${quoted(group.name)} are damaged, or were written by a newer volguard.`,
    "Use the release that wrote them, or another group."
  )
