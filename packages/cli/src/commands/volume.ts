import type { Command } from "commander"
import { handledBy, wholeNumber } from "../shell/declare.js"
import { addAttachCommands } from "./attach.js"
import { withJournal, withKeyFile, withShape } from "./store-flags.js"

const handlers = () => import("../handlers/volume.js")

export function declareVolume(program: Command): void {
  const volume = program
    .command("volume")
    .description("create, inspect, attach, export and delete a store's volumes")
    .addHelpText("after", "\nExample:\n  volguard volume create db --size 10Gi")
  handledBy(
    withShape(volume.command("create").description("create a volume, empty or from an image").argument("<name>"))
      .option("--from-file <image>", "fill it from an image file")
      .option("--fs <type>", "make a filesystem on it: ext4, xfs or btrfs")
      .option("--pool <pool>", "an LVM thin pool as GROUP/POOL, or a LINSTOR storage pool"),
    ["volguard volume create db --size 10Gi --fs ext4", "volguard volume create vm --from-file disk.img"],
    async () => (await handlers()).createVolumeCommand
  )
  handledBy(
    volume.command("list").description("list the volumes"),
    ["volguard volume list -o json"],
    async () => (await handlers()).listVolumesCommand
  )
  handledBy(
    volume.command("show").description("show a volume's identity, layers, sizes and paths").argument("<name>"),
    ["volguard volume show db"],
    async () => (await handlers()).showVolumeCommand
  )
  handledBy(
    withKeyFile(volume.command("export").description("write a volume's bytes to a new file"))
      .argument("<name>")
      .argument("<file>")
      .option("--number <n>", "which volume, if it has several", wholeNumber),
    ["volguard volume export db db.img"],
    async () => (await handlers()).exportVolumeCommand
  )
  handledBy(
    withJournal(volume.command("delete").description("delete a volume and its data").argument("<name>")).option(
      "--id <id>",
      "only if it still has this identity"
    ),
    ["volguard volume delete db-copy --yes"],
    async () => (await handlers()).deleteVolumeCommand
  )
  addAttachCommands(volume)
}
