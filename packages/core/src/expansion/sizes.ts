/** The largest of the sizes that are known, or zero. */
export const largest = (...sizes: readonly (bigint | undefined)[]): bigint =>
  sizes.reduce<bigint>((most, size) => (size !== undefined && size > most ? size : most), 0n)
