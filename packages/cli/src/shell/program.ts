import process from "node:process"
import { Command, CommanderError, Option } from "commander"
import manifest from "../../package.json" with { type: "json" }
import * as declarations from "../commands/index.js"
import { duration } from "./declare.js"
import { EXIT_STATUS } from "./exit-status.js"
import { printable } from "./terminal.js"

const HELP_ORDER = "clone restore expand mirror rebuild volume snapshot group leftovers cleanup serve".split(" ")

const EXIT_HELP = `
Stop any command at any moment and repeat it: it finishes, or refuses with a reason.

Exit status: 0 done or planned, 1 failed (worth retrying), 2 bad usage, 3 refused,
4 still waiting at the deadline, 130 or 143 stopped by a signal.

Example:
  volguard --store ./store clone db db-copy`

function buildProgram(): Command {
  const program = new Command("volguard")
    .description("Storage operations that are safe to interrupt.")
    .version(manifest.version)
    .addOption(new Option("--store <dir|url>", "the embedded store, or a LINSTOR controller").env("VOLGUARD_STORE"))
    .option("--kubeconfig <file>", "the kubeconfig, as in kubectl")
    .option("--context <name>", "the kubeconfig's context")
    .option("-n, --namespace <name>", "the namespace")
    .addOption(new Option("-o, --output <format>", "the form of stdout").choices(["text", "json"]).default("text"))
    .option("--dry-run", "print the plan and write nothing")
    .option("--timeout <duration>", "bound the whole command, such as 90s", duration)
    .option("-y, --yes", "do not ask before deleting")
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .configureOutput({ outputError: (text, write) => write(text.split("\n").map(printable).join("\n")) })
    .showHelpAfterError("Add --help for usage and an example.")
    .addHelpText("after", EXIT_HELP)
    .exitOverride()
  for (const declare of Object.values(declarations)) declare(program)
  const rank = (command: Command): number => HELP_ORDER.indexOf(command.name())
  ;(program.commands as Command[]).sort((a, b) => rank(a) - rank(b))
  return program
}

/** Usage errors can come before `-o` has been parsed. */
const asksForJson = (args: readonly string[]): boolean => /(^|\0)(-o\0?|--output[=\0])json(\0|$)/.test(args.join("\0"))

export async function runProgram(args: readonly string[]): Promise<void> {
  try {
    // `-o=json` is how many people type it for kubectl.
    await buildProgram().parseAsync(
      args.map((arg) => (arg === "-o=json" ? "-ojson" : arg)),
      { from: "user" }
    )
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error
    if (error.exitCode === 0) return
    process.exitCode = EXIT_STATUS.malformed
    if (!asksForJson(args)) return
    const refusal = {
      outcome: "refused",
      code: "BadUsage",
      message: error.code === "commander.help" ? "No command was given." : error.message.replace(/^error: /, ""),
      steps: [],
      remedy: "Add --help for usage and an example.",
      canClear: false,
      malformed: true
    }
    process.stdout.write(`${JSON.stringify(refusal, null, 2)}\n`)
  }
}
