import type { TestProjectInlineConfiguration } from "vitest/config"

const lane = (name: string, test: TestProjectInlineConfiguration["test"]): TestProjectInlineConfiguration => ({
  extends: true,
  test: { name, ...test }
})

/** These lanes talk only to their own servers, and loading more authorities would slow every process that they start. */
const env = { NODE_EXTRA_CA_CERTS: "" }

/** The test lanes. `unit` needs Node alone; `real` and `package` need what `scripts/install-test-tools` installs. */
export default [
  lane("unit", {
    include: ["{packages/*/test,test,examples}/**/*.test.ts"],
    exclude: ["**/*.real.test.ts", "test/package/**", "**/node_modules/**"],
    env,
    // `npm test` shares a process between files, so as to load the sources once.
    unstubEnvs: true,
    restoreMocks: true,
    testTimeout: 120_000,
    hookTimeout: 120_000
  }),
  lane("real", {
    include: ["{packages/*/test,test,examples}/**/*.real.test.ts"],
    env,
    testTimeout: 600_000,
    hookTimeout: 600_000
  }),
  lane("package", { include: ["test/package/*.test.ts"], testTimeout: 600_000, hookTimeout: 600_000 })
]
