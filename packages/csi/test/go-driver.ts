// A driver in Go, as a process: interop/csi/driver, or the build of csi-driver-host-path that VOLGUARD_TEST_CSI_DRIVER names.
import { spawn } from "node:child_process"
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import process from "node:process"
import { setTimeout as sleep } from "node:timers/promises"
import type { CsiDriverFixture } from "@volguard/testkit/contracts"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { tool } from "../../../test/support/tools.js"
import { openChannel } from "../src/channel.js"
import { connectCsi } from "../src/index.js"
import { TEST_METHODS } from "./serve.js"

export const GO_DRIVER_NAME = "go.csi.volguard.test"

/** Starts a program that ends with this process at the latest, and gives the function that ends it. */
export function startProgram(path: string, args: readonly string[]): () => Promise<void> {
  const child = spawn(path, args, { stdio: ["ignore", "ignore", "pipe"] })
  let log = ""
  child.stderr.on("data", (chunk: Buffer) => (log = (log + chunk.toString()).slice(-4000)))
  // Unhandled on purpose: the run fails with the cause, and not only with the timeouts that follow.
  const closed = once(child, "close").then(() => {
    if (!child.killed) throw new Error(`${path} ended by itself:\n${log}`)
  })
  const kill = (): void => void child.kill("SIGKILL")
  process.once("exit", kill)
  return () => {
    kill()
    process.off("exit", kill)
    return closed
  }
}

const Created = Schema.Struct({ volume: Schema.Struct({ volumeId: Schema.String }) })

export async function startGoDriver(flags: readonly string[] = []): Promise<CsiDriverFixture & { endpoint: string }> {
  const directory = mkdtempSync(join(tmpdir(), "volguard-csi-"))
  const endpoint = join(directory, "csi.sock")
  const stop = startProgram(process.env.VOLGUARD_TEST_CSI_DRIVER ?? tool("bin/csi-driver"), [
    ...[`--endpoint=unix://${endpoint}`, `--drivername=${GO_DRIVER_NAME}`, "--nodeid=node-a"],
    ...[`--statedir=${join(directory, "state")}`, ...flags]
  ])
  for (let attempt = 0; attempt < 1200 && !existsSync(endpoint); attempt++) await sleep(50)
  const csi = connectCsi({ endpoint: `unix://${endpoint}` })
  const channel = openChannel(endpoint, { methods: TEST_METHODS, timeoutMs: 60_000, secrets: [] })
  return {
    csi,
    endpoint,
    async createVolume(sizeBytes) {
      const volumeCapabilities = [{ mount: {}, accessMode: { mode: 1 } }]
      const request = { name: randomUUID(), capacityRange: { requiredBytes: String(sizeBytes) }, volumeCapabilities }
      return (await Effect.runPromise(channel.call({ method: "CreateVolume", request, reply: Created }))).volume
        .volumeId
    },
    // Neither driver asks more of a published volume than a directory, so no mount is made.
    publish(id) {
      const path = join(directory, "published", id)
      mkdirSync(path, { recursive: true })
      return Promise.resolve(path)
    },
    async close() {
      channel.close()
      await Promise.all([csi.close(), stop()])
      rmSync(directory, { recursive: true, force: true })
    }
  }
}
