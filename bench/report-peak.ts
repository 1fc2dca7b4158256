// Given to `node --import`, it ends the process's output with its peak memory.
import process from "node:process"
import { peakMiB } from "./measure.js"

process.on("exit", () => console.log(peakMiB()))
