export { keepCopies, type CopyKeeper } from "./copy-keeper.js"
export * from "./definitions.js"
export * from "./groups.js"
export * from "./passphrase-errors.js"
