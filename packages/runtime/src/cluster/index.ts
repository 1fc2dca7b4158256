export * from "./port.js"
