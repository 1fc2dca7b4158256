import { describe, expect, it } from "vitest"
import { cliJson } from "../../../test/support/cli.js"

const FROM = ["--from-kubeconfig", "/nonexistent/host", "--kubeconfig", "/nonexistent/guest"]

describe.concurrent("volguard mirror", () => {
  it.for<[string[], string]>([
    [["--owner", "a", "--kubeconfig", "/nonexistent/guest"], "No host is named"],
    [FROM, "No owner is named"],
    [[...FROM, "--owner", "a", "--watch", "--dry-run"], "A watch has no plan"],
    [[...FROM, "--owner", "a", "--listen", "127.0.0.1:0"], "only a watch uses"],
    [[...FROM, "--owner", "a", "-l", "tier in ("], "closing bracket"],
    [[...FROM, "--preset", "vcluster", "--transform", "/nonexistent/transform.mjs"], "cannot be used"],
    [[...FROM, "--owner", "a"], '"/nonexistent/host" does not exist']
  ])("exits 2 for %j", async ([args, message]) => {
    expect(await cliJson(["mirror", ...args])).toMatchObject({
      status: 2,
      json: { message: expect.stringContaining(message) }
    })
  })
})
