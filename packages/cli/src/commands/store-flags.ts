import type { Command } from "commander"
import { repeated, wholeNumber } from "../shell/declare.js"

export const withKeyFile = (command: Command): Command =>
  command.option("--key-file <file>", "the key of a LUKS volume, used verbatim")

export const withJournal = (command: Command): Command =>
  command.option(
    "--journal <dir>",
    "for a LINSTOR controller: a folder whose locks all runners share (env: VOLGUARD_JOURNAL)"
  )

export const withSet = (command: Command): Command =>
  command.option("--set <key=value>", "set a property (repeatable)", repeated)

/** The flags that say what a new volume is like. */
export const withShape = (command: Command): Command =>
  withJournal(
    withKeyFile(
      withSet(command)
        .option("--size <quantity>", "usable bytes, such as 10Gi, 1.5Ti or 10GB")
        .option("--layers <l,…>", "the layers from the top down, such as DRBD,STORAGE")
        .option("--group <name>", "the resource group")
        .option("--replicas <n>", "how many replicas to place", wholeNumber)
        .option("--node <name>", "a node that must hold a replica (repeatable)", repeated)
    )
  )
