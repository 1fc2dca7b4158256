import { execFile } from "node:child_process"
import process from "node:process"
import { promisify } from "node:util"
import { afterAll, beforeAll, expect, it } from "vitest"
import { cloneVolume, createSnapshot, createVolume, run } from "volguard"
import { bytesAtPaths } from "../../packages/linstor/test/client/volume-bytes.js"
import { bundle } from "../../test/support/bundle.js"
import { startLinstorServer } from "../../test/support/linstor-server.js"
import { refreshStaging } from "./refresh-staging.js"

let server: Awaited<ReturnType<typeof startLinstorServer>>
beforeAll(async () => {
  server = await startLinstorServer()
  await run(createVolume({ name: "prod", size: "1Mi" }), server)
})
afterAll(() => server.close())

const contents = async (name: string) => (await bytesAtPaths(server.store).read({ name }, 0, 3)).toString()
const refresh = (staging: string) =>
  refreshStaging(
    { production: "prod", staging, prefix: "nightly-" },
    { controllers: server.url, env: {} },
    () => undefined
  )

async function snapshotOf(text: string, name: string): Promise<void> {
  await bytesAtPaths(server.store).write({ name: "prod" }, 0, Buffer.from(text))
  expect((await run(createSnapshot({ source: "prod", name }), server)).outcome).toBe("done")
}

it("follows the newest nightly snapshot, and leaves a volume that it did not make alone", async () => {
  expect(await refresh("staging")).toBeUndefined()
  await snapshotOf("mon", "nightly-mon")
  const env = { ...process.env, LS_CONTROLLERS: server.url }
  const script = bundle("examples/nightly-restore/main.ts")
  const { stdout } = await promisify(execFile)(process.execPath, [script, "prod", "staging"], { env })
  expect([stdout, await contents("staging")]).toEqual([expect.stringContaining("prod@nightly-mon"), "mon"])
  expect(await refresh("staging")).toMatchObject({ outcome: "done", steps: [] })

  await snapshotOf("tue", "nightly-tue")
  await snapshotOf("tmp", "by-hand")
  expect(await refresh("staging")).toMatchObject({ outcome: "done" })
  expect(await contents("staging")).toBe("tue")

  await run(cloneVolume({ source: "prod", target: "analytics" }), server)
  expect(await refresh("analytics")).toMatchObject({ outcome: "refused", code: "TargetExists", steps: [] })
  expect(await contents("analytics")).toBe("tmp")
})
