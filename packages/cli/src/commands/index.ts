// Each module exports one `declare…(program: Command): void`. The order in help is set in shell/program.ts.
export {}
export * from "./mirror.js"
export * from "./copy.js"
export * from "./volume.js"
export * from "./snapshot.js"
export * from "./group.js"
export * from "./serve.js"
export * from "./leftovers.js"
export * from "./rebuild.js"
export * from "./expand.js"
