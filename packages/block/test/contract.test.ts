import { blockDevicesContract } from "@volguard/testkit/contracts"
import { filesFixture } from "./fixture.js"

blockDevicesContract("sparse files", { start: filesFixture, stacks: [["STORAGE"]] })
