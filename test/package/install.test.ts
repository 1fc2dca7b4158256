import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import process from "node:process"
import { build } from "esbuild"
import { beforeAll, describe, expect, it } from "vitest"
import { publicEntries } from "../../scripts/build/workspace.mjs"
import { repoRoot } from "../support/bundle.js"
import { tool } from "../support/tools.js"
import { devTool, emptyProject } from "./project.js"

const specifiers = publicEntries.map(({ specifier }) => specifier)
const nodes = [
  { version: process.versions.node, node: () => process.execPath },
  { version: "24", node: () => tool("node24/bin/node") }
]

/** Each entry in turn. The contract suites load vitest, so they are tried under it instead. */
const importAll = (entries) => `
  for (const entry of ${JSON.stringify(entries.filter((entry) => !entry.endsWith("/contracts")))}) {
    if (Object.keys(await import(entry)).length === 0) throw new Error(entry + " exports nothing")
  }`

const CLONE = `
  import { cloneVolume, createVolume, openStore, PortError, run } from "volguard"
  import * as runtime from "volguard/runtime"
  if (PortError !== runtime.PortError) throw new Error("The entries hold two runtimes")
  const store = await openStore({ directory: process.argv[2] })
  await run(createVolume({ name: "db", size: "1Mi" }), { store })
  console.log((await run(cloneVolume({ source: "db", target: "copy" }), { store })).outcome)
  await store.close()`

/** Type-checks an import of every entry, and the declarations themselves. */
async function expectTypes(project, entries, extra = "") {
  project.write(
    "types.ts",
    entries.map((entry, index) => `export * as entry${index} from "${entry}"\n`).join("") + extra
  )
  const options = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2023", "--types", "node"]
  expect(await project.exec(devTool("tsc"), ...options, "types.ts")).toBe("")
}

const MISSING_PORT = `
  import { cloneVolume, run } from "volguard"
  // @ts-expect-error A clone needs a store.
  void run(cloneVolume({ source: "a", target: "b" }), {})`

function worksAsInstalled(project) {
  it.each(nodes)("gives every entry, the library and the command on Node $version", async ({ version, node }) => {
    project.write("entries.js", importAll(specifiers))
    project.write("clone.js", CLONE)
    await project.exec(node(), "entries.js")
    expect(await project.exec(node(), "clone.js", version)).toBe("done\n")
    const listed = await project.exec(
      node(),
      "node_modules/.bin/volguard",
      "volume",
      "list",
      "--store",
      version,
      "-ojson"
    )
    expect(JSON.parse(listed).map(({ name }) => name)).toEqual(["copy", "db"])
  })

  it("gives a command that runs by itself", async () => {
    expect(await project.exec("node_modules/.bin/volguard", "--help")).toContain("Usage: volguard")
  })

  it("gives the types of every entry", () => expectTypes(project, specifiers, MISSING_PORT))
}

describe.concurrent("a git URL", () => {
  const project = emptyProject()
  beforeAll(() => project.install(`git+file://${repoRoot}`, "@types/node@20"))
  describe.sequential("installed", () => worksAsInstalled(project))
})

describe.concurrent("the root's tarball", () => {
  const project = emptyProject()
  let tarball
  beforeAll(async () => {
    ;[tarball] = await project.pack()
    await project.install(tarball, "@types/node@20", "vitest@3.2", "vite@7")
  })

  describe.sequential("installed", () => {
    worksAsInstalled(project)

    it("passes publint and are-the-types-wrong", async () => {
      expect(await project.exec(devTool("publint"), "--strict", tarball)).toContain("All good")
      expect(await project.exec(devTool("attw"), "--profile", "esm-only", tarball)).toContain("volguard/core/schema")
    })

    it("gives contract suites that run under the user's vitest", async () => {
      project.write(
        "journal.test.js",
        `import { simulateJournal } from "volguard/testkit"
         import { journalContract } from "volguard/testkit/contracts"
         journalContract("simulated", () => ({ journal: simulateJournal() }))`
      )
      const report = JSON.parse(await project.exec("node_modules/.bin/vitest", "run", "--reporter=json"))
      expect(report.numPassedTests).toBeGreaterThan(0)
    })

    it("bundles a Kubernetes reconciler into under 500 KB, with nothing but Effect", async () => {
      project.write(
        "reconciler.js",
        `import { expandStatefulSet, mirrorStorageClasses, rebuildReplica, step, toCondition } from "volguard"
         import { connectCluster } from "volguard/kubernetes"
         const operations = { expandStatefulSet, mirrorStorageClasses, rebuildReplica }
         export async function reconcile(name, request) {
           const outcome = await step(operations[name](request), { cluster: connectCluster() })
           return toCondition(outcome, { type: "Ready", now: Date.now() })
         }`
      )
      const options = { bundle: true, minify: true, platform: "node", format: "esm", metafile: true } as const
      const { metafile } = await build({
        ...options,
        absWorkingDir: project.folder,
        entryPoints: ["reconciler.js"],
        outfile: "bundle.js"
      })
      const { bytes, inputs } = metafile.outputs["bundle.js"]
      const bundled = Object.keys(inputs).flatMap((path) => /node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [])
      console.log(`The reconciler's bundle has ${bytes} bytes.`)
      expect(new Set(bundled)).toEqual(new Set(["effect", "volguard"]))
      expect(bytes).toBeLessThan(500_000)
      project.write(
        "use-bundle.js",
        `import { reconcile } from "./bundle.js"; await reconcile("rebuildReplica", {}).catch((error) => console.log(error.code))`
      )
      expect(await project.exec(process.execPath, "use-bundle.js")).toBe("NoClusterConfigured\n")
    })
  })
})

describe.concurrent("the packages' tarballs", () => {
  const project = emptyProject()
  const coreOnly = emptyProject()
  const scoped = specifiers.filter((entry) => entry !== "volguard").map((entry) => `@${entry}`)
  let tarballs
  beforeAll(async () => {
    tarballs = await project.pack("--workspaces")
    await project.install(...tarballs, "@types/node@20")
  })

  describe.sequential("installed", () => {
    it.each(nodes)("give every entry and the command on Node $version", async ({ version, node }) => {
      project.write("entries.js", importAll(scoped))
      await project.exec(node(), "entries.js")
      const create = ["volume", "create", "db", "--size", "1Mi", "--store", version]
      expect(await project.exec(node(), "node_modules/.bin/volguard", ...create)).toContain("Done")
    })

    it("give the types of every entry", () => expectTypes(project, scoped))

    it("pass publint", async () => {
      for (const tarball of tarballs)
        expect(await project.exec(devTool("publint"), "--strict", tarball)).toContain("All good")
    })

    it("leave core with Effect alone, which its main entry does not load", async () => {
      await coreOnly.install(tarballs.find((path) => path.includes("volguard-core")))
      const effectNeeds = JSON.parse(
        readFileSync(join(coreOnly.folder, "node_modules/effect/package.json"), "utf8")
      ).dependencies
      const expected = [
        "@volguard",
        "effect",
        "pure-rand",
        ...Object.keys(effectNeeds).map((name) => name.split("/")[0])
      ]
      const installed = readdirSync(join(coreOnly.folder, "node_modules")).filter((name) => !name.startsWith("."))
      expect(installed.sort()).toEqual(expected.sort())
      await coreOnly.exec("rm", "-r", "node_modules/effect")
      coreOnly.write("size.js", `import { parseSize } from "@volguard/core"; console.log(String(parseSize("1Ki")))`)
      expect(await coreOnly.exec(process.execPath, "size.js")).toBe("1024\n")
    })
  })
})
