import { spawnSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs"
import { symlinkSync, truncateSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, relative } from "node:path"
import process from "node:process"
import { describe, expect, it, onTestFinished } from "vitest"
import { repoRoot } from "../support/bundle.js"
import { cliScript } from "../support/cli.js"

const NOBODY = "65534"

/** A store in a folder of its own, and the command, run there as root or as nobody. */
function storeOf(user: "root" | "nobody") {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "volguard-devices-")))
  chmodSync(folder, 0o777)
  const [modules, view] = [join(repoRoot, "node_modules"), join(folder, "node_modules")]
  mkdirSync(view)
  // The checkout may lie where only root can look, so nobody gets a view of it, in a mount namespace of its own.
  const asNobody = [
    ...["unshare", "--mount", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"', modules, view],
    ...["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"],
    ...[process.execPath, join(view, relative(modules, cliScript()))]
  ]
  chmodSync(join(cliScript(), ".."), 0o755)
  const [program = "", ...start] = user === "root" ? [process.execPath, cliScript()] : asNobody
  const env = { ...process.env, VOLGUARD_STORE: join(folder, "store"), VOLGUARD_LUKS_ITERATIONS: "1000" }
  function volguard(line: string) {
    const { status, stdout, stderr } = spawnSync(program, [...start, ...line.split(" "), "-o", "json"], {
      cwd: folder,
      env,
      encoding: "utf8"
    })
    if (stdout === "") throw new Error(`volguard ${line}: ${stderr}`)
    return { status, ...JSON.parse(stdout) }
  }
  const must = (line: string) => {
    const result = volguard(line)
    expect(result.outcome ?? "done", `${line}: ${result.message}`).toBe("done")
    return result
  }
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return { folder, volguard, must, read: (name: string) => readFileSync(join(folder, name)) }
}

describe("without root", () => {
  it("DRBD,STORAGE is imported, cloned, restored, grown and exported, but not attached", () => {
    const { folder, volguard, must, read } = storeOf("nobody")
    writeFileSync(join(folder, "image"), randomBytes(2 ** 20 + 1))
    must("volume create db --from-file image --layers drbd,storage")
    must("clone db copy --size 4Mi")
    must("snapshot create copy nightly")
    must("restore copy@nightly staging")
    must("expand staging --to 9Mi")
    must("volume export staging out")
    truncateSync(join(folder, "image"), 9 * 2 ** 20)
    expect(read("out").equals(read("image"))).toBe(true)
    const { path } = must("volume show staging").volumes[0]
    expect(spawnSync("drbdmeta", ["--force", "-", "v09", path, "internal", "dump-md"]).status).toBe(0)
    expect(volguard("volume attach db")).toMatchObject({ status: 3, code: "RootNeeded", steps: [] })
  })

  it("LUKS,STORAGE is made, cloned and grown, and what needs the kernel is refused before any write", () => {
    const { folder, volguard, must } = storeOf("nobody")
    writeFileSync(join(folder, "key"), "correct horse")
    writeFileSync(join(folder, "wrong"), "correct horse\n")
    const luks = "--layers LUKS,STORAGE --key-file key"
    expect(volguard(`volume create db --size 8Mi --fs ext4 ${luks}`)).toMatchObject({ status: 3, code: "RootNeeded" })
    expect(existsSync(join(folder, "store"))).toBe(false)
    must(`volume create db --size 8Mi ${luks}`)
    expect(volguard("clone db copy --key-file wrong")).toMatchObject({ status: 3, steps: [] })
    expect(volguard("clone db copy --layers STORAGE --key-file key")).toMatchObject({ status: 3, steps: [] })
    must("clone db copy --size 1Gi --key-file key")
    const [volume] = must("volume show copy").volumes
    expect(volume).toMatchObject({ sizeBytes: "1073741824", backingBytes: "1090519040" })
    expect(
      spawnSync("cryptsetup", ["open", "--test-passphrase", "--key-file", join(folder, "key"), volume.path]).status
    ).toBe(0)
  })
})

it("a mounted xfs volume is cloned larger, and the clone grows as it is mounted beside it", () => {
  const { folder, volguard, must, read } = storeOf("root")
  onTestFinished(() => ["db", "copy"].forEach((name) => volguard(`volume detach ${name}`)))
  expect(volguard("volume create db --size 100Mi --fs xfs")).toMatchObject({ code: "TooSmallForFilesystem", steps: [] })
  must("volume create db --size 300Mi --fs xfs")
  symlinkSync(".", join(folder, "link"))
  const [attached] = must("volume attach db --mount link/db").details.volumes
  expect(attached).toEqual({
    number: 0,
    devicePath: expect.stringMatching(/^\/dev\/loop/),
    mountPoint: join(folder, "db")
  })
  expect(must("volume attach db --mount db").steps).toEqual([])
  writeFileSync(join(folder, "db/ledger"), "42 orders")

  must("clone db copy --size 500Mi")
  expect(must("volume show copy").volumes[0].pendingGrowth).toBe("filesystem")
  must("volume attach copy --mount copy")
  expect(must("volume show copy").volumes[0].pendingGrowth).toBeUndefined()
  expect(String(read("copy/ledger"))).toBe("42 orders")

  expect(volguard("volume delete copy --yes").status).toBe(3)
  must("volume detach copy")
  must("volume delete copy --yes")
})
