import { execFileSync } from "node:child_process"
import { join } from "node:path"
import process from "node:process"
import { describe, expect, it } from "vitest"
import { checksum, scratch, sparseImage } from "../../packages/local/test/workshop.js"
import { repoRoot } from "../support/bundle.js"
import { cli, cliJson, cliScript } from "../support/cli.js"

describe("the store's commands", () => {
  it("take a volume from an image through a snapshot, a clone and a nightly restore, and away again", async () => {
    const cwd = scratch()
    const image = sparseImage(join(cwd, "image"), 4, [1])
    const options = { cwd, env: { VOLGUARD_STORE: "store" } }
    const succeed = async (line: string): Promise<unknown> => {
      const { status, json } = await cliJson(line.split(" "), options)
      expect({ line, status, json }).toMatchObject({ status: 0 })
      return json
    }
    await succeed("volume create db --from-file image --set Aux/a=1=2 --set Aux/b=2 --set Aux/ns/c=3")
    await succeed("group create gold")
    expect(await succeed("snapshot list db")).toEqual([])
    await succeed("snapshot create db nightly")
    const clone = "clone db copy --group gold --size 1.5Gi --set Aux/d=4 --unset Aux/b --unset-namespace Aux/ns"
    expect(await succeed(`${clone} --dry-run`)).toMatchObject({ outcome: "planned", steps: { length: 8 } })
    expect(await succeed(clone)).toMatchObject({ outcome: "done", steps: { length: 8 } })
    const shown = await succeed("volume show COPY")
    expect(shown).toMatchObject({
      name: "copy",
      group: "gold",
      layers: ["STORAGE"],
      volumes: [{ number: 0, sizeBytes: "1610612736" }]
    })
    expect(shown).toHaveProperty("properties", { "Aux/a": "1=2", "Aux/d": "4" })
    await succeed("restore db@nightly staging --replace")
    await succeed("volume export staging out")
    expect(checksum(join(cwd, "out"))).toBe(checksum(image))
    expect(await succeed("snapshot list")).toMatchObject([
      { name: "nightly", volume: "db", ready: true, id: expect.any(String), createdAt: expect.stringMatching(/Z$/) }
    ])
    expect(await cliJson(["volume", "delete", "copy"], options)).toMatchObject({
      status: 2,
      json: { code: "ConfirmationNeeded" }
    })
    expect(await cliJson(["volume", "delete", "db", "--yes"], options)).toMatchObject({
      status: 3,
      json: { code: "HasSnapshots" }
    })
    for (const what of ["volume delete copy", "group delete gold", "snapshot delete db nightly"])
      await succeed(`${what} --yes`)
    expect(await succeed("group list")).toMatchObject([{ name: "DfltRscGrp" }])
    expect((await cli(["volume", "list"], options)).stdout).toMatchInlineSnapshot(`
      "NAME      STATUS   SIZE   LAYERS    GROUP        IN USE
      db        ready    4Mi    STORAGE   DfltRscGrp   no
      staging   ready    4Mi    STORAGE   DfltRscGrp   no
      "
    `)
  })

  it.each([
    ["clone data copy -n shop", 2, "VOLGUARD_STORE. A claim in a cluster is written pvc/NAME"],
    ["--store 127.0.0.1:1 volume list", 2, "http://127.0.0.1:1"],
    ["--store store volume create db --size 10gb", 2, "Type 10Gi"],
    ["--store store volume create db --size 1Gi --key-file missing", 2, "cannot be read"],
    ["--store store volume create db --size 1Gi --layers LUKS", 3, "--key-file"],
    ["--store store volume show db", 3, "There is no volume"],
    ["--store store snapshot list db", 3, "There is no volume"],
    ["--store store restore db copy", 2, "VOLUME@SNAPSHOT"],
    ["--store store clone db copy --class fast", 2, "only to a claim"],
    ["clone pvc/a pvc/b --group gold", 2, "does not apply to a claim"]
  ])("answer `%s` with status %i and a remedy", async (line, status, text) => {
    const result = await cli(line.split(" "), { cwd: scratch() })
    expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringContaining(text) })
    expect(result.stderr).toMatch(/^Remedy: /m)
  })
})

it("runs the demonstration", () => {
  const output = execFileSync(process.execPath, [join(repoRoot, "scripts/demo.mjs"), cliScript()], { encoding: "utf8" })
  expect(output).toContain("Killed with SIGKILL")
  expect(output.match(/The checksums are equal/g)).toHaveLength(2)
  expect(output.match(/Remedy: /g)).toHaveLength(2)
})
