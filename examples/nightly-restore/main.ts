// LS_CONTROLLERS=http://linstor:3370 tsx main.ts PRODUCTION STAGING
import process from "node:process"
import { refreshStaging } from "./refresh-staging.js"

const [production, staging] = process.argv.slice(2)
if (production === undefined || staging === undefined) {
  console.error("Usage: main.ts PRODUCTION STAGING")
  process.exit(2)
}

// The empty options leave the controllers and the credentials to the LS_* variables.
const outcome = await refreshStaging({ production, staging, prefix: "nightly-" }, {}, console.error)
console.log(outcome?.message ?? `${production} has no nightly snapshot that is ready.`)
if (outcome?.outcome === "refused") console.log(outcome.remedy)
process.exitCode = outcome?.outcome === "done" ? 0 : 1
