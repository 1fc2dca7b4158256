import { execFile } from "node:child_process"
import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import process from "node:process"
import { promisify } from "node:util"
import { beforeAll, describe, expect, it } from "vitest"
import { bundle, repoRoot } from "../support/bundle.js"
import { cliScript } from "../support/cli.js"
import { tool } from "../support/tools.js"
import { KILL_POINTS } from "./kill-points.js"

const TIMEOUT_SECONDS = 1500
const MIB = 2 ** 20
const node = realpathSync(process.execPath)
const facts = new Map<string, unknown>()

const script = (guest: string): string => `
  set -e
  vgcreate -qq group /dev/vda
  lvcreate -qq --type thin-pool --size 2G --name thin --poolmetadataspare n group
  ${node} ${guest} calm
  for life in $(seq ${KILL_POINTS.length + 1}); do ${node} ${guest} killed && break || [[ $? == 137 ]]; done
  ${node} ${cliScript()} --store /tmp/cli volume create odd --size 130Mi --pool group/thin
  echo "FACT cli.bytes $(blockdev --getsize64 /dev/group/$(ls -t /dev/group | head -n 1))"
`

// One boot for all: the CPU is emulated, and so everything in the guest is slow.
beforeAll(
  async () => {
    const work = mkdtempSync(join(tmpdir(), "volguard-vm-"))
    const env = {
      ...process.env,
      KERNEL_VM_CACHE: dirname(tool("kernel-vm/kernel")),
      KERNEL_VM_SHARE: [
        join(repoRoot, "node_modules"),
        ...(node.startsWith("/usr/") ? [] : [dirname(dirname(node))])
      ].join(":"),
      KERNEL_VM_TIMEOUT: String(TIMEOUT_SECONDS)
    }
    const command = [work, script(bundle("test/devices/guest.ts"))]
    const { stdout } = await promisify(execFile)(join(repoRoot, "scripts/kernel-vm.sh"), command, { env })
      .catch((error: { stdout: string; stderr: string }) =>
        expect.fail(`The guest failed:\n${error.stdout}${error.stderr}`)
      )
      .finally(() => rmSync(work, { recursive: true }))
    if (process.env.VOLGUARD_TEST_VERBOSE) console.log(stdout)
    for (const [, name = "", json = ""] of stdout.matchAll(/^FACT (.*?) ([[{"\d].*|true|false)$/gm)) {
      facts.set(name, JSON.parse(json))
    }
  },
  (TIMEOUT_SECONDS + 60) * 1000
)

const pair = <A>(name: string): [A, A] => {
  expect(facts.get(name)).toHaveLength(2)
  return facts.get(name) as [A, A]
}

describe.each(["calm", "killed"])("ext4 on DRBD on LUKS on a thin volume (%s)", (mode) => {
  it("is cloned while mounted, and the clone is mounted beside it with the same data and another UUID", () => {
    const [source, copy] = pair<string>(`${mode}.checksums`)
    expect(copy).toBe(source)
    expect(new Set(pair(`${mode}.uuids`)).size).toBe(2)
    expect(facts.get(`${mode}.stack`)).toEqual(["disk", "crypt", "lvm"])
    expect(facts.get(`${mode}.frozen`)).toBe(false)
  })

  it("grows online through every layer, by no more than one extent's rounding", () => {
    const [source, copy] = pair<number>(`${mode}.deviceBytes`)
    expect([Math.floor(source / (4 * MIB)), Math.floor(copy / (4 * MIB))]).toEqual([16, 40])
    const [before, after] = pair<number>(`${mode}.filesystemMib`)
    expect(after - before).toBeGreaterThan(80)
  })
})

describe("under a real kernel", () => {
  it("was killed at every point, and left only the source and its clone", () => {
    expect(KILL_POINTS.filter((point) => !facts.has(`killed.died at ${point}`))).toEqual([])
    expect(facts.get("killed.logicalVolumes")).toBe("2")
  })

  it("DRBD accepts metadata that was unclean and was moved while detached", () => {
    const restored = facts.get("calm.restored") as { checksum: string; mib: number }
    expect(restored.checksum).toBe(pair("calm.checksums")[0])
    expect(restored.mib).toBeGreaterThan(170)
  })

  it("a wrong key is refused", () => expect(facts.get("calm.wrongKey")).toBe("WrongKey"))

  it("an image goes in and out through LUKS on a loop device", () => expect(new Set(pair("calm.image")).size).toBe(1))

  it("detaching and deleting leaves nothing in the kernel", () => expect(facts.get("calm.left")).toBe(""))

  it("the command makes a thin volume of whole extents", () => expect(facts.get("cli.bytes")).toBe(132 * MIB))
})
