/** Something that an unfinished operation left behind. */
export interface Leftover {
  /** The id that `cleanup` takes. */
  readonly name: string
  /** The operation that left it: `clone`, `restore`, `expand`, `mirror` or `rebuild`, for example. */
  readonly operation: string
  /** What is there. */
  readonly message: string
  /** How to finish it or clear it away. */
  readonly remedy: string
  /** When it was made (RFC 3339), if known. */
  readonly since?: string
}
