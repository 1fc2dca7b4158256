import { refuse, type Refuse } from "./decision.js"

/** Thrown by parsers for input that cannot be understood. Operations answer with a refusal instead. */
export class InvalidInputError extends Error {
  override readonly name = "InvalidInputError"

  constructor(
    /** Stable and CamelCase. */
    readonly code: string,
    message: string,
    /** What to type instead. */
    readonly remedy: string
  ) {
    super(message)
  }
}

/** The refusal that an operation gives for input it cannot understand. */
export const refuseMalformed = (error: InvalidInputError): Refuse => ({
  ...refuse(error.code, error.message, error.remedy),
  malformed: true
})

const MAX_QUOTED_LENGTH = 300

/** Shows a user's text inside a message: quoted, escaped and of bounded length. */
export const quoted = (text: string): string =>
  JSON.stringify(text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text)
