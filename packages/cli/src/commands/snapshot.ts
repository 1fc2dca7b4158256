import type { Command } from "commander"
import { handledBy } from "../shell/declare.js"
import { withJournal, withSet } from "./store-flags.js"

const handlers = () => import("../handlers/snapshot.js")

export function declareSnapshot(program: Command): void {
  const snapshot = program
    .command("snapshot")
    .description("take, list and delete snapshots")
    .addHelpText("after", "\nExample:\n  volguard snapshot create db nightly")
  handledBy(
    withJournal(withSet(snapshot.command("create").description("take a snapshot of a volume")))
      .argument("<volume>")
      .argument("<name>"),
    ["volguard snapshot create db nightly"],
    async () => (await handlers()).createSnapshotCommand
  )
  handledBy(
    snapshot.command("list").description("list snapshots, with identity, time and readiness").argument("[volume]"),
    ["volguard snapshot list db"],
    async () => (await handlers()).listSnapshotsCommand
  )
  handledBy(
    withJournal(snapshot.command("delete").description("delete a snapshot"))
      .argument("<volume>")
      .argument("<name>")
      .option("--id <id>", "only if it still has this identity"),
    ["volguard snapshot delete db nightly --yes"],
    async () => (await handlers()).deleteSnapshotCommand
  )
}
