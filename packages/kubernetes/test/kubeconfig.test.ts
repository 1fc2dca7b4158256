import { mkdirSync, writeFileSync } from "node:fs"
import { delimiter, join } from "node:path"
import { InvalidInputError } from "@volguard/core"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import fc from "fast-check"
import { afterEach, expect, it, vi } from "vitest"
import { parse } from "yaml"
import { parseKubeconfig } from "../src/kubeconfig-file/parse.js"
import { scratchDirectory } from "./fake-server.js"

const CONFIG = `apiVersion: v1
kind: Config
current-context: dev
clusters:
  - name: 0123
    cluster:
      server: https://dev.test:6443
      certificate-authority: pki/ca.crt
users:
  - name: me
    user:
      token: top-secret
      exec: { command: ./bin/login }
contexts:
  - name: dev
    context: { cluster: 0123, user: me, namespace: team }
`

function saved(content: string | Buffer, directory = scratchDirectory()): string {
  mkdirSync(directory, { recursive: true })
  writeFileSync(join(directory, "config"), content)
  return join(directory, "config")
}

afterEach(() => void vi.unstubAllEnvs())

it.for<[string, string | Buffer]>([
  ["plain", CONFIG],
  ["CRLF and a BOM", `\ufeff${CONFIG.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${CONFIG}`, "utf16le")],
  ["JSON with tabs", JSON.stringify(parse(CONFIG, { schema: "failsafe" }), null, "\t")],
  ["document marks and nulls", `---\n${CONFIG}preferences: null\n...\n`]
])("reads a file saved as %s, with paths relative to it", ([_how, content]) => {
  const directory = scratchDirectory()
  const config = readKubeconfig({ path: saved(content, directory) })
  expect(config.getCurrentCluster()).toMatchObject({
    server: "https://dev.test:6443",
    caFile: join(directory, "pki/ca.crt")
  })
  expect(config.getCurrentUser()).toMatchObject({
    token: "top-secret",
    exec: { command: join(directory, "bin/login") }
  })
  expect(config.getContextObject?.("dev")).toEqual({ namespace: "team" })
})

it("merges the files in KUBECONFIG: the first to name a thing wins, and missing ones are passed over", () => {
  const [first, second] = [scratchDirectory(), scratchDirectory()]
  const paths = [
    saved("users: [{ name: me, user: { tokenFile: token } }]", first),
    "/nonexistent",
    "",
    saved(""),
    saved(CONFIG, second)
  ]
  vi.stubEnv("KUBECONFIG", paths.join(delimiter))
  const config = readKubeconfig()
  expect(config.getCurrentUser()).toMatchObject({ tokenFile: join(first, "token"), token: undefined })
  expect(config.getCurrentCluster()?.caFile).toBe(join(second, "pki/ca.crt"))
})

it("looks in ~/.kube only without KUBECONFIG, and invents no server", () => {
  const home = scratchDirectory()
  vi.stubEnv("HOME", home).stubEnv("KUBECONFIG", "")
  expect(() => readKubeconfig()).toThrow(expect.objectContaining({ code: "NoClusterConfigured" }))
  saved(CONFIG, join(home, ".kube"))
  expect(readKubeconfig().getCurrentContext?.()).toBe("dev")
  vi.stubEnv("KUBECONFIG", "/nonexistent")
  expect(() => readKubeconfig()).toThrow(expect.objectContaining({ code: "NoClusterConfigured" }))
  expect(() => readKubeconfig({ path: "/nonexistent" })).toThrow("does not exist")
})

it("lists the contexts when the one named is not there", () => {
  const error = { code: "UnknownContext", remedy: expect.stringContaining('"dev"') }
  expect(() => readKubeconfig({ path: saved(CONFIG), context: "prod" })).toThrow(expect.objectContaining(error))
})

it.for<[string, string, string]>([
  ["      token: top-secret", "\ttoken: top-secret", "line 12: this is not valid YAML"],
  ["token: top-secret", "token: [top-secret]", "line 12: users[0].user.token has the wrong type"],
  ["command: ./bin/login", "args: []", "line 13: users[0].user.exec.command is missing"],
  ["user: me,", "user: you,", 'line 16: the context "dev" needs a user "you"'],
  ["      server: https://dev.test:6443\n", "", "line 5: the cluster has no server"],
  ["users:\n", "users:\n  - name: me\n", 'line 11: users has a second "me"'],
  ["kind: Config", "kind: Secret", "line 2: this is not a kubeconfig"],
  [CONFIG, btoa(CONFIG), "line 1: this is not a kubeconfig"]
])("gives the file and line, and no secret, for a flaw (%#)", ([good, broken, message]) => {
  const path = saved(CONFIG.replace(good, broken))
  expect(() => readKubeconfig({ path })).toThrow(`"${path}", ${message}`)
  expect(() => readKubeconfig({ path })).not.toThrow("top-secret")
})

it("refuses an endless file and an alias bomb", () => {
  expect(() => readKubeconfig({ path: saved(Buffer.alloc(2 ** 24 + 1)) })).toThrow("larger than 16 MiB")
  const bomb = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${`*k${n},`.repeat(9)}]`)
  expect(() => readKubeconfig({ path: saved(["k0: &k0 x", ...bomb].join("\n")) })).toThrow("aliases")
})

it("meets any damage with its own error", () => {
  const scrap = fc.string({ unit: fc.constantFrom(..."\n\t :-[]{}&*!|>'\"#%@?,x1\0"), maxLength: 6 })
  fc.assert(
    fc.property(fc.nat(CONFIG.length), fc.nat(20), scrap, (at, length, inserted) => {
      try {
        parseKubeconfig("config", Buffer.from(CONFIG.slice(0, at) + inserted + CONFIG.slice(at + length)))
      } catch (error) {
        expect(error).toBeInstanceOf(InvalidInputError)
        expect(String(error)).not.toContain("top-secret")
      }
    }),
    { numRuns: 300 }
  )
})
