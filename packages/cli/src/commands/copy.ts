import type { Command } from "commander"
import { handledBy, repeated } from "../shell/declare.js"
import { withShape } from "./store-flags.js"

const withCopyFlags = (command: Command): Command =>
  withShape(command)
    .option("--unset <key>", "delete an inherited property (repeatable)", repeated)
    .option("--unset-namespace <path>", "delete every inherited property below a path (repeatable)", repeated)
    .option("--class <name>", "for a claim: its storage class")
    .option("--access-mode <mode>", "for a claim: an access mode, such as ReadWriteOnce (repeatable)", repeated)
    .option("--volume-mode <mode>", "for a claim: Filesystem or Block")

export function declareCopy(program: Command): void {
  handledBy(
    withCopyFlags(
      program
        .command("clone")
        .description("copy a volume or a claim, as of one moment, to a new name")
        .argument("<source>", "a volume, or pvc/NAME")
        .argument("<target>", "the new volume, or pvc/NAME")
    ),
    ["volguard clone db db-copy --size 20Gi", "volguard clone pvc/data pvc/data-copy -n shop"],
    async () => (await import("../handlers/copy.js")).cloneCommand
  )
  handledBy(
    withCopyFlags(
      program
        .command("restore")
        .description("make a new volume or claim from a snapshot")
        .argument("<snapshot>", "VOLUME@SNAPSHOT, or volumesnapshot/NAME")
        .argument("<target>", "the new volume, or pvc/NAME")
    )
      .option("--replace", "replace a target that an earlier restore made, if it is not in use")
      .option("--prepared", "take a target that you made yourself, if it was never placed or filled"),
    ["volguard restore db@nightly staging --replace", "volguard restore volumesnapshot/nightly pvc/staging -n shop"],
    async () => (await import("../handlers/copy.js")).restoreCommand
  )
}
