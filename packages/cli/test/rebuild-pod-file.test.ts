import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { InvalidInputError } from "@volguard/core"
import { parseRestorePod } from "@volguard/core/internal"
import fc from "fast-check"
import { afterAll, describe, expect, it } from "vitest"
import { parse } from "yaml"
import { parsePodFile, readPodFile } from "../src/handlers/rebuild-pod-file.js"

const POD = `apiVersion: v1
kind: Pod
metadata:
  name: restore
spec:
  containers:
    - name: restore
      image: example.invalid/restore
      args:
        - |
          fetch nightly
          unpack /data
      volumeMounts:
        - name: data
          mountPath: /data
`

const folder = mkdtempSync(join(tmpdir(), "volguard-pod-file-"))
afterAll(() => rmSync(folder, { recursive: true }))

function read(content: string | Uint8Array): Promise<unknown> {
  const file = join(folder, "pod.yaml")
  writeFileSync(file, content)
  return readPodFile(file, "default")
}

const fingerprintOf = (pod: unknown): string => parseRestorePod(pod, "default").fingerprint
const crlf = (text: string): string => text.replaceAll("\n", "\r\n")
const json = JSON.stringify(parse(POD), null, "\t")

describe("a pod file", () => {
  it.each([
    ["CRLF and a BOM", `\uFEFF${crlf(POD)}`],
    ["JSON with tabs, CRLF and a BOM", `\uFEFF${crlf(json)}`],
    ["document marks and comments", `# nightly\n---\n${POD}---\n# end\n`],
    [
      "what kubectl --dry-run prints",
      `${POD.replace("metadata:", "metadata:\n  creationTimestamp: null")}status: {}\n`
    ],
    ["a merge key", POD.replace("image: example.invalid/restore", "<<: { image: example.invalid/restore }")]
  ])("with %s is the same pod, so it resumes the same rebuild", async (_how, content) => {
    expect(fingerprintOf(await read(content))).toBe(fingerprintOf(parse(POD)))
  })

  it("with another command is another pod", async () => {
    expect(fingerprintOf(await read(POD.replace("nightly", "weekly")))).not.toBe(fingerprintOf(parse(POD)))
  })

  it.each([
    ["a tab for indentation", POD.replace("  name: restore", "\tname: restore"), "pod.yaml:4: "],
    ["a key given twice", `${POD}kind: Pod\n`, "pod.yaml:16: "],
    ["JSON that lacks a comma", json.replace('"Pod",', '"Pod"'), /pod.yaml:[34]: /],
    ["a Job", POD.replace("kind: Pod", "kind: Job"), 'pod.yaml:2: The restore pod\'s kind is "Job"'],
    [
      "a mount without a name",
      crlf(POD.replace("- name: data", "- nam: data")),
      /pod.yaml:14: .*volumeMounts.0.name is missing/
    ],
    ["a pod that restarts", `${POD}  restartPolicy: Always\n`, "pod.yaml:16: "],
    ["a node name", `${POD}  nodeName: node-a\n`, "pod.yaml:16: "],
    ["another namespace", POD.replace("metadata:", "metadata:\n  namespace: other"), "pod.yaml:4: "],
    [
      "a label that is a number",
      POD.replace("metadata:", "metadata:\n  labels:\n    version: 2"),
      /pod.yaml:5: .*not text/
    ],
    ["two documents", `${POD}---\n${POD}`, "pod.yaml:16: A second document"],
    ["nothing", "# to do\n", "The file is empty"],
    ["an alias of itself", `${POD}  extra: &a [*a]\n`, "nested more than 32 deep"],
    ["UTF-16", Buffer.from(`\uFEFF${POD}`, "utf16le"), "not UTF-8"],
    ["over 1 MiB", POD + "#".repeat(1 << 20), "larger than 1 MiB"]
  ])("with %s is refused with its place", async (_what, content, message) => {
    await expect(read(content)).rejects.toThrow(message)
  })

  it("that does not exist is bad input", async () => {
    await expect(readPodFile(join(folder, "none"), "default")).rejects.toMatchObject({ code: "InvalidRestorePod" })
  })
})

describe("any input is a pod or an InvalidInputError", () => {
  function expectNoCrash(parseIt: () => unknown): void {
    try {
      expect(parseIt()).toHaveProperty("spec.containers")
    } catch (error) {
      expect(error).toBeInstanceOf(InvalidInputError)
    }
  }

  it("as a damaged file", () => {
    const junk = fc.string({ unit: fc.constantFrom(..."-:[]{}&*!|>'\"#\n\t a1") })
    fc.assert(
      fc.property(fc.nat(POD.length), fc.nat(20), junk, (at, cut, text) =>
        expectNoCrash(() => parsePodFile(POD.slice(0, at) + text + POD.slice(at + cut), "pod.yaml", "default"))
      ),
      { numRuns: 300 }
    )
  })

  it("as an object", () => {
    const key = fc.constantFrom("kind", "metadata", "name", "labels", "spec", "containers", "volumes", "volumeMounts")
    fc.assert(
      fc.property(fc.anything({ key, maxDepth: 4, withBigInt: true }), (value) => {
        for (const manifest of [value, { spec: value }, { spec: { containers: [value] } }]) {
          expectNoCrash(() => parseRestorePod(manifest, "default"))
        }
      }),
      { numRuns: 300 }
    )
  })
})
