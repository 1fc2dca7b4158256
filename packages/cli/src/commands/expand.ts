import { InvalidArgumentError, Option, type Command } from "commander"
import { duration, handledBy, wholeNumber } from "../shell/declare.js"
import { withJournal, withKeyFile } from "./store-flags.js"

function factor(value: string): number {
  if (!/^\d{1,7}(\.\d{1,6})?$/.test(value)) throw new InvalidArgumentError("Give a factor, such as 1.5 or 4.")
  return Number(value)
}

export function declareExpand(program: Command): void {
  const command = program
    .command("expand")
    .summary("grow a volume, a claim, a StatefulSet or a CSI volume")
    .description("grow a volume, a claim, a StatefulSet or a CSI volume. What is large enough already is left alone.")
    .argument("<target>", "NAME, pvc/NAME, sts/NAME or csi/ID")
    .requiredOption("--to <size>", "the size to reach, such as 20Gi")
    .optionsGroup("For NAME, pvc/NAME and sts/NAME:")
    .option("--max-size <size>", "refuse to grow anything beyond this")
    .option("--max-growth <factor>", "refuse to grow anything to more than this many times its size", factor)
    .optionsGroup("For NAME:")
    .option("--number <n>", "which of its volumes, if it has several", wholeNumber)
  withJournal(withKeyFile(command))
    .optionsGroup("For pvc/NAME and sts/NAME:")
    .option("--offline", "the driver grows only detached volumes")
    .optionsGroup("For sts/NAME:")
    .option("--claim <template>", "which of its claim templates, if it has several")
    .option("--claims-only", "grow the claims, and leave the template as it is")
    .option("--owner-uid <uid>", "act as the set's controlling owner, which has this UID")
    .option("--allow-downtime", "with --offline: stop one replica at a time")
    .optionsGroup("For csi/ID:")
    .option("--endpoint <socket>", "the driver's Unix socket")
    .option("--node-endpoint <socket>", "its node plugin's, if that is another")
    .addOption(
      new Option("--state <state>", "the volume's state (default: by the paths given)").choices([
        "created",
        "controller-published",
        "staged",
        "node-published"
      ])
    )
    .option("--volume-path <path>", "where it is published")
    .option("--staging-path <path>", "where it is staged")
    .option("--current-size <size>", "its size now; without this the driver is always asked")
    .option("--limit <size>", "the most that it may become")
    .addOption(new Option("--access <type>", "how it is used").choices(["mount", "block"]))
    .option("--access-mode <mode>", "its CSI access mode (default: SINGLE_NODE_WRITER)")
    .option("--fs <type>", "its filesystem")
    .option("--secrets-file <file>", "a JSON object of secrets for the controller's call")
    .option("--node-secrets-file <file>", "one for the node's call")
    .option("--call-timeout <duration>", "each call's deadline (default: 2m)", duration)
  handledBy(
    command,
    [
      "volguard expand data --to 20Gi",
      "volguard expand pvc/data-db-0 --to 50Gi --max-growth 4",
      "volguard expand sts/db --claim data --to 50Gi",
      "volguard expand sts/kafka --to 150Gi --offline --allow-downtime --dry-run",
      "volguard expand csi/vol-1 --to 20Gi --endpoint /run/csi/csi.sock --volume-path /mnt/data"
    ],
    async () => (await import("../handlers/expand.js")).expandCommand
  )
}
