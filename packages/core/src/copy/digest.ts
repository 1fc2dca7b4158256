const LANES = [
  [0x811c9dc5, 0x9e3779b1],
  [0x7f4a7c15, 0x85ebca77],
  [0x165667b1, 0xc2b2ae3d]
] as const

/** 96 bits of a text, in hexadecimal. It tells honest requests apart, and is no defence against a forged one. */
export const digest = (text: string): string =>
  LANES.map(([seed, prime]) => {
    let hash: number = seed
    // Two more rounds than there are characters, so that the last one reaches every bit.
    for (let at = 0; at < text.length + 2; at++) {
      hash = Math.imul(hash ^ (at < text.length ? text.charCodeAt(at) : text.length), prime)
      hash ^= hash >>> 15
    }
    return (hash >>> 0).toString(16).padStart(8, "0")
  }).join("")
