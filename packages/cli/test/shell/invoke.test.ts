import process from "node:process"
import { expect, it, onTestFinished, vi } from "vitest"
import { invoke } from "../../src/shell/invoke.js"

const listeners = () => [process.listenerCount("SIGINT"), process.listenerCount("SIGTERM")]

it("leaves either signal to end the process once one has come", async () => {
  const before = listeners()
  let reason: unknown
  await invoke({ output: "text" }, async ({ signal }) => {
    process.listeners("SIGINT").at(-1)?.("SIGINT")
    reason = signal.reason
  })
  expect([reason, listeners()]).toEqual(["SIGINT", before])
})

it("closes every resource although one fails to", async () => {
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true)
  onTestFinished(() => stderr.mockRestore())
  const close = vi.fn(() => Promise.resolve())
  await invoke({ output: "text" }, async (invocation) => {
    invocation.use({ close })
    invocation.use({ close: () => Promise.reject(new Error("busy")) })
  })
  expect(close).toHaveBeenCalledOnce()
  expect(stderr).toHaveBeenCalledWith("Could not close cleanly: busy\n")
})
