import { blockDevicesContract } from "@volguard/testkit/contracts"
import { filesFixture } from "./fixture.js"

blockDevicesContract("sparse files with the real tools", {
  start: filesFixture,
  stacks: [["DRBD", "STORAGE"]],
  opaqueStacks: [["LUKS", "STORAGE"]],
  attachableStacks: [["STORAGE"]]
})
