import type { Outcome } from "@volguard/core"
import type { Operation, PortError } from "@volguard/runtime"
import type { PortsFor } from "@volguard/runtime/promise"
import type * as Effect from "effect/Effect"
import type { GlobalOptions } from "./declare.js"

/** A table's columns: each heading, and how to get its cell from a row. */
export type Columns<Row> = Readonly<Record<string, (row: Row) => string>>

/** What a handler gets from the shell. It ends by calling one of `perform`, `finish`, `list` and `show`. */
export interface Invocation {
  readonly globals: GlobalOptions
  /** Aborted by Ctrl-C, SIGTERM and `--timeout`. A server awaits it, drains and returns. */
  readonly signal: AbortSignal
  /** Closes `resource` when the command ends, latest first. */
  use<Resource extends { close(): Promise<void> }>(resource: Resource): Resource
  /** Asks on a terminal and needs `--yes` elsewhere; throws unless agreed. A dry run asks nothing. */
  confirm(question: string): Promise<void>
  /** Runs the operation, or plans it under `--dry-run`, with progress on stderr. It does not print the outcome. */
  drive<R>(operation: Operation<R>, ports: NoInfer<PortsFor<R>>): Promise<Outcome>
  /** Prints the command's outcome and sets the exit status. */
  finish(outcome: Outcome): void
  /** `drive`, then `finish`. */
  perform<R>(operation: Operation<R>, ports: NoInfer<PortsFor<R>>): Promise<Outcome>
  /** Runs a read, such as a listing. */
  call<A, R>(effect: Effect.Effect<A, PortError, R>, ports: NoInfer<PortsFor<R>>): Promise<A>
  /** Prints rows as an aligned table or a JSON array. A `bigint` becomes a decimal string in JSON. */
  list<Row extends { readonly name: string }>(rows: readonly Row[], columns: Columns<Row>): void
  /** Prints one value: as JSON, or as the aligned `text` rows. */
  show(value: object, text: readonly (readonly string[])[]): void
  /** Writes a line to stderr. */
  note(line: string): void
}
