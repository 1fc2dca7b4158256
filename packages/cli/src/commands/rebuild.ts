import type { Command } from "commander"
import { duration, handledBy, repeated, wholeNumber } from "../shell/declare.js"

export function declareRebuild(program: Command): void {
  const command = program
    .command("rebuild")
    .summary("bring a replica back on fresh claims, or from a backup")
    .description("delete a replica's claims, once, and bring its pod back under the same name on new storage.")
    .argument("<pod>", "the replica's pod, which need not exist")
    .requiredOption("--id <id>", "names this rebuild: a repeat resumes it, and does nothing once it has finished")
    .option("--from-snapshot <template=snapshot>", "restore a claim from a VolumeSnapshot (one per template)", repeated)
    .option("--restore-pod <file>", "a Pod, in YAML or JSON, that fills volumes named after the claim templates")
    .option("--node <name>", "the node to come back on")
    .option("--min-healthy <count>", "how many other replicas must be healthy (default: 1)", wholeNumber)
    .option("--claim-uid <uid>", "the UID of a claim to replace; any other is refused (repeatable)", repeated)
    .option("--workload <kind/name>", "sts/NAME or its/NAME, if the pod does not show it")
    .option("--allow-smaller", "go on though a fresh claim would request less than the old one")
    .option("--allow-force-delete", "force-delete the pod if its node is dead")
    .option("--allow-replaced-node", "go on though the old volume's node was replaced under the same name")
    .option("--only-if-volume-lost", "go on only if the old volume's node is gone")
    .option("--node-grace <duration>", "how long that node must stay gone (default: 5m)", duration)
    .option("--stall-grace <duration>", "how long a stall may last before it is unstuck (default: 10s)", duration)
  handledBy(
    command,
    [
      "volguard -n prod rebuild db-1 --id disk-failure-42",
      "volguard -n prod rebuild db-1 --id restore-43 --from-snapshot data=nightly"
    ],
    async () => (await import("../handlers/rebuild.js")).rebuildCommand
  )
}
