import { Option, type Command } from "commander"
import { handledBy } from "../shell/declare.js"
import { withJournal } from "./store-flags.js"

export function declareLeftovers(program: Command): void {
  const operations = ["clone", "restore", "expand", "mirror", "rebuild"]
  handledBy(
    withJournal(program.command("leftovers"))
      .description("list what unfinished operations have left, in a store or a namespace")
      .addOption(new Option("--operation <names...>", "only what these operations left").choices(operations)),
    ["volguard leftovers --store ./store", "volguard leftovers -n databases --operation rebuild"],
    async () => (await import("../handlers/leftovers.js")).leftoversCommand
  )
  handledBy(
    withJournal(program.command("cleanup"))
      .description("give an unfinished operation up, and clear away what it left")
      .argument("<id>", "an id that `volguard leftovers` lists"),
    ["volguard cleanup volume/db-copy --store ./store", "volguard cleanup disk-swap-1 -n databases"],
    async () => (await import("../handlers/leftovers.js")).cleanupCommand
  )
}
