#!/usr/bin/env node
import process from "node:process"
import { runProgram } from "./shell/program.js"

// A reader such as `head` may leave early. That must not stop an operation half-way.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error
  })
}

await runProgram(process.argv.slice(2))
