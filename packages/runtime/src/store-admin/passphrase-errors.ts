// What every implementation of the store admin port says about the passphrase.
import { PortError } from "../ports/port-error.js"

export const passphraseExists = (): PortError =>
  new PortError({
    reason: "AlreadyExists",
    code: "PassphraseExists",
    message: "This store already has a passphrase.",
    remedy: "Enter that one."
  })

export const passphraseUnset = (): PortError =>
  new PortError({
    reason: "NotFound",
    code: "PassphraseUnset",
    message: "This store has no passphrase yet.",
    remedy: "Create one first."
  })

export const wrongPassphrase = (): PortError =>
  new PortError({
    reason: "Forbidden",
    code: "WrongPassphrase",
    message: "That is not this store's passphrase.",
    remedy: "Enter the one that was created, exactly: a trailing newline makes another."
  })
