const adapters = "kubernetes|linstor|block|local|csi"
const rule = (name, from, to) => ({ name, severity: "error", from, to })

/** Imports point inward: adapters → runtime → core. Only the command line and the root put adapters together. */
module.exports = {
  forbidden: [
    rule("core-needs-no-package", { path: "^packages/core/" }, { path: "^(packages/(?!core/)|src/)" }),
    rule("core-needs-no-node", { path: "^packages/core/" }, { dependencyTypes: ["core"] }),
    rule(
      "core-loads-effect-only-for-schemas",
      { path: "^packages/core/src/(index|internal)\\.ts$" },
      { path: "node_modules/", reachable: true }
    ),
    rule("runtime-needs-only-core", { path: "^packages/runtime/" }, { path: "^(packages/(?!(core|runtime)/)|src/)" }),
    rule(
      "adapters-and-testkit-need-only-runtime-and-core",
      { path: `^packages/(${adapters}|testkit)/` },
      { path: "^(packages|src)/", pathNot: "^packages/(core|runtime|$1)/" }
    ),
    rule(
      "other-packages-by-their-entries",
      { path: "^packages/([^/]+)/" },
      { path: "^packages/[^/]+/src/[^/]+/", pathNot: "^packages/$1/" }
    ),
    rule(
      "kubeconfig-reader-stays-apart",
      { path: "^packages/kubernetes/src/index\\.ts$" },
      { path: "node_modules/(@kubernetes|yaml)/", reachable: true }
    ),
    rule(
      "linstor-client-loads-no-server",
      { path: "^packages/linstor/src/index\\.ts$" },
      { path: "node_modules/@?hono/", reachable: true }
    ),
    rule(
      "vitest-only-behind-contracts",
      { path: "^packages/testkit/src/index\\.ts$" },
      { path: "node_modules/vitest/", reachable: true }
    ),
    rule("no-cycles", {}, { circular: true }),
    rule("everything-resolves", {}, { couldNotResolve: true })
  ],
  // A cruise that sees no import would pass every rule above.
  required: [
    {
      name: "imports-are-seen",
      severity: "error",
      module: { path: "^src/index\\.ts$" },
      to: { path: "^packages/core/src/index\\.ts$" }
    }
  ],
  options: {
    moduleSystems: ["es6"],
    doNotFollow: { path: "node_modules" },
    tsConfig: { fileName: "tsconfig.imports.json" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] }
  }
}
