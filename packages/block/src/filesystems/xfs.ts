import { dirname } from "node:path"
import { PATIENTLY, productOf, type Filesystem } from "./filesystem.js"

export const xfs: Filesystem = {
  kind: "xfs",
  magic: { offset: 0n, hex: "58465342" },
  uuidOffset: 32n,
  minBytes: 314_572_800n,
  mkfsFlags: ["-q", "-f"],
  programs: ["xfs_growfs", "xfs_db", "unshare"],

  canGrow: (_, mounted) => Promise.resolve(mounted),

  async grow({ run }, mountPoint = "") {
    await run("xfs_growfs", ["-d", mountPoint], PATIENTLY)
    const { stdout } = await run("xfs_growfs", ["-n", mountPoint])
    return productOf(stdout, /^data +=.* bsize=(\d+)/m, /^data +=.* blocks=(\d+)/m)
  },

  async changeUuid({ run, lower, scratchFile }) {
    // A copy's log must be replayed first, and only a mount does that. This one is in a namespace that ends with the
    // command, so nobody sees it and no crash leaves it behind.
    const mount = ["mount", "--types", "xfs", "--options", "nouuid", lower.path, dirname(scratchFile)]
    await run("unshare", ["--mount", ...mount], PATIENTLY)
    await run("xfs_db", ["-x", "-c", "uuid generate", lower.path], PATIENTLY)
  }
}
