import { publicEntries } from "./scripts/build/workspace.mjs"

export default {
  name: "volguard",
  entryPoints: publicEntries.map(({ source }) => source),
  out: "docs/reference",
  readme: "none",
  disableSources: true,
  excludeExternals: true,
  // `npm run check:types` reports type errors.
  skipErrorChecking: true,
  validation: { notExported: true, invalidLink: true, notDocumented: true },
  requiredToBeDocumented: ["Variable", "Function", "Class", "Interface", "TypeAlias"],
  treatWarningsAsErrors: true
}
