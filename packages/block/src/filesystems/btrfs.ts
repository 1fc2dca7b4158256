import { PATIENTLY, productOf, type Filesystem } from "./filesystem.js"

export const btrfs: Filesystem = {
  kind: "btrfs",
  magic: { offset: 65_600n, hex: "5f42485266535f4d" },
  uuidOffset: 65_568n,
  minBytes: 114_294_784n,
  mkfsFlags: ["-q", "-f"],
  programs: ["btrfs", "btrfstune"],

  canGrow: (_, mounted) => Promise.resolve(mounted),

  async grow({ run }, mountPoint = "") {
    await run("btrfs", ["filesystem", "resize", "max", mountPoint], PATIENTLY)
    const { stdout } = await run("btrfs", ["filesystem", "usage", "--raw", mountPoint])
    return productOf(stdout, /^ *Device size:\s+(\d+)$/m)
  },

  async changeUuid({ run, lower }) {
    await run("btrfstune", ["-f", "-m", lower.path], PATIENTLY)
  }
}
