import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { parseCount } from "../requests/fields.js"

/** LINSTOR's own limit. */
const MAX_VOLUME_NUMBER = 65_535
const MAX_PASSPHRASE_LENGTH = 512

export const parseVolumeNumber = (number: number): number => parseCount("volume number", number, 0, MAX_VOLUME_NUMBER)

/** The lowest number that is not taken. */
export function freeNumber(taken: readonly number[]): number {
  const gap = taken.findIndex((number, index) => number !== index)
  return gap === -1 ? taken.length : gap
}

export function parseKeyValuesName(name: string): string {
  if (/^[\w.-]{1,256}$/.test(name)) return name
  const remedy = "Use up to 256 ASCII letters, digits, dots, hyphens and underscores."
  throw new InvalidInputError("InvalidKeyValuesName", `${quoted(name)} cannot name a key-value store.`, remedy)
}

/** A lone surrogate has no UTF-8 form, so two passphrases that differ in one would be the same key. */
export function parsePassphrase(passphrase = ""): string {
  if (passphrase !== "" && passphrase.length <= MAX_PASSPHRASE_LENGTH && !/\p{Cs}/u.test(passphrase)) return passphrase
  const remedy = `Give 1 to ${MAX_PASSPHRASE_LENGTH} characters.`
  throw new InvalidInputError("InvalidPassphrase", "The passphrase is empty, too long or not valid Unicode.", remedy)
}
