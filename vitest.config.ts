import { fileURLToPath } from "node:url"
import { defineConfig } from "vitest/config"
import { BaseSequencer, type TestSpecification } from "vitest/node"
import projects from "./vitest.workspace.js"

const root = fileURLToPath(new URL(".", import.meta.url))

/** Files that take minutes, and would leave a core idle if they began last. */
const SLOWEST = /\/(kernel\.real|rebuild\.real|kills)\.test\.ts$/

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (SLOWEST.test(moduleId) ? 0 : 1)
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b))
  }
}

export default defineConfig({
  resolve: {
    // Tests run on the sources, as `paths` in tsconfig.json has it.
    alias: [
      { find: /^volguard$/, replacement: `${root}src/index.ts` },
      { find: /^@?volguard\/([a-z]+)$/, replacement: `${root}packages/$1/src/index.ts` },
      { find: /^@?volguard\/([a-z]+)\/([a-z-]+)$/, replacement: `${root}packages/$1/src/$2.ts` }
    ]
  },
  test: {
    projects,
    allowOnly: false,
    maxWorkers: 2,
    sequence: { sequencer: SlowestFirst },
    setupFiles: [`${root}test/support/setup.ts`]
  }
})
