import { constants } from "node:os"
import process from "node:process"
import { InvalidInputError, wait, type Outcome, type StepReport } from "@volguard/core"
import { refuseMalformed, toOutcome } from "@volguard/core/internal"
import { PortError, type ProgressEvent } from "@volguard/runtime"
import { messageOf, outcomeOfError } from "@volguard/runtime/internal"
import { call, plan, run } from "@volguard/runtime/promise"
import { askToConfirm } from "./confirm.js"
import type { GlobalOptions } from "./declare.js"
import type { Invocation } from "./invocation.js"
import { writeJson, writeLines, writeOutcome } from "./output.js"
import { progressPrinter } from "./progress.js"
import { aligned, printable } from "./terminal.js"

/** Lets an operation give its own account of the deadline before the whole command is cut off. */
const DEADLINE_GRACE_MS = 500

const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const

type StopCause = (typeof STOP_SIGNALS)[number] | "deadline"

/** Aborts on a signal or at the deadline. A second signal ends the process at once, which is as safe. */
function stopper(timeoutMs: number | undefined): AbortSignal {
  const controller = new AbortController()
  const stop = (cause: StopCause): void => {
    for (const name of STOP_SIGNALS) process.off(name, stop)
    controller.abort(cause)
  }
  for (const name of STOP_SIGNALS) process.on(name, stop)
  if (timeoutMs !== undefined) setTimeout(stop, timeoutMs + DEADLINE_GRACE_MS, "deadline").unref()
  return controller.signal
}

function outcomeOfStop(cause: StopCause, steps: readonly StepReport[]): Outcome {
  if (cause === "deadline") {
    return toOutcome(wait("DeadlineExceeded", "The command was still at work at its deadline."), steps, Date.now())
  }
  const remedy = "Repeat the same command to resume. `volguard leftovers` shows what is unfinished."
  return { outcome: "failed", code: "Interrupted", message: `Stopped by ${cause}.`, steps, remedy, retryAfterMs: 0 }
}

function outcomeOfThrow(error: unknown, steps: readonly StepReport[]): Outcome {
  if (error instanceof InvalidInputError) return toOutcome(refuseMalformed(error), steps, 0)
  if (error instanceof PortError) return outcomeOfError(error, steps)
  // Nothing expected is left, so the trace is worth showing.
  console.error(error)
  const remedy = "This is a bug in volguard: please report it with the trace above. Repeating the command is safe."
  return { outcome: "failed", code: "InternalError", message: messageOf(error), steps, remedy, retryAfterMs: 0 }
}

/** Runs a handler, and turns whatever ends it into output and an exit status. */
export async function invoke(
  globals: GlobalOptions,
  handler: (invocation: Invocation) => Promise<unknown>
): Promise<void> {
  const deadline = globals.timeout === undefined ? undefined : performance.now() + globals.timeout
  const signal = stopper(globals.timeout)
  const progress = progressPrinter(process.stderr)
  const resources: { close(): Promise<void> }[] = []
  const steps: StepReport[] = []

  const onProgress = (event: ProgressEvent): void => {
    if (event.type === "StepFinished") steps.push(event.step)
    progress.print(event)
  }
  const print = (value: unknown, rows: readonly (readonly string[])[]): void =>
    globals.output === "json" ? writeJson(value) : writeLines(process.stdout, aligned(rows))

  const invocation: Invocation = {
    globals,
    signal,
    use(resource) {
      resources.unshift(resource)
      return resource
    },
    async confirm(question) {
      if (!globals.yes && !globals.dryRun) await askToConfirm(question, signal)
    },
    drive(operation, ports) {
      const timeoutMs = deadline === undefined ? undefined : deadline - performance.now()
      return (globals.dryRun ? plan : run)(operation, { ...ports, signal, timeoutMs, onProgress })
    },
    finish(outcome) {
      progress.clear()
      writeOutcome(outcome, globals.output)
    },
    async perform(operation, ports) {
      const outcome = await invocation.drive(operation, ports)
      invocation.finish(outcome)
      return outcome
    },
    call: (effect, ports) => call(effect, { ...ports, signal }),
    list: (rows, columns) =>
      print(rows, [Object.keys(columns), ...rows.map((row) => Object.values(columns).map((cell) => cell(row)))]),
    show: print,
    note: (line) => writeLines(process.stderr, [printable(line)])
  }

  try {
    await handler(invocation)
  } catch (error) {
    const cause = signal.aborted ? (signal.reason as StopCause) : undefined
    invocation.finish(cause ? outcomeOfStop(cause, steps) : outcomeOfThrow(error, steps))
    if (cause && cause !== "deadline") process.exitCode = 128 + constants.signals[cause]
  } finally {
    // The answer has been given, and stands.
    for (const resource of resources) {
      await resource.close().catch((error: unknown) => invocation.note(`Could not close cleanly: ${messageOf(error)}`))
    }
  }
}
