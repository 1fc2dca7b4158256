import type { Command } from "commander"
import { handledBy, wholeNumber } from "../shell/declare.js"
import { withKeyFile } from "./store-flags.js"

const handlers = () => import("../handlers/attach.js")

/** Adds `attach` and `detach` to the `volume` command. */
export function addAttachCommands(volume: Command): void {
  handledBy(
    withKeyFile(volume.command("attach").description("open a volume as a block device, and mount it if asked"))
      .argument("<name>")
      .option("--mount <dir>", "mount its filesystem on this empty or new folder")
      .option("--number <n>", "which volume, if it has several", wholeNumber),
    ["volguard volume attach db --mount /mnt/db", "volguard volume attach vm --key-file vm.key -o json"],
    async () => (await handlers()).attachVolumeCommand
  )
  handledBy(
    volume
      .command("detach")
      .description("unmount a volume and close its block device")
      .argument("<name>")
      .option("--number <n>", "which volume, if it has several (default: all)", wholeNumber),
    ["volguard volume detach db"],
    async () => (await handlers()).detachVolumeCommand
  )
}
