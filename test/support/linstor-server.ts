import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { openBlockDevices } from "@volguard/block"
import { serveLinstor, type LinstorServerOptions } from "@volguard/linstor/server"
import { openLocalStore, type LocalStore } from "@volguard/local"
import { startCli, type CliResult } from "./cli.js"

/** What the one node of every test server is called. */
export const SERVER_NODE = "node-1"

export interface TestStore {
  readonly directory: string
  readonly store: LocalStore
  /** Closes the store, and removes a directory that was made for it. */
  close(): Promise<void>
}

/** The embedded store, laid out as the command line does it, in a new directory unless one is given. */
export function openTestStore(given?: string): TestStore {
  const directory = given ?? mkdtempSync(join(tmpdir(), "volguard-server-"))
  const devices = openBlockDevices({ directory: join(directory, "volumes"), luks: { pbkdf2Iterations: 1000 } })
  const store = openLocalStore({ directory, devices, node: SERVER_NODE })
  return {
    directory,
    store,
    async close() {
      await store.close()
      await devices.close()
      if (given === undefined) rmSync(directory, { recursive: true, force: true })
    }
  }
}

/** Our server in this process, on a free loopback port, over a new embedded store. */
export async function startLinstorServer(
  options: Partial<LinstorServerOptions> = {}
): Promise<TestStore & { readonly url: string }> {
  const opened = openTestStore()
  const { store } = opened
  const server = await serveLinstor({ store, storeAdmin: store.admin, listen: "127.0.0.1:0", ...options })
  return { ...opened, url: server.url, close: () => server.close().then(opened.close) }
}

export interface ServerProcess {
  readonly url: string
  readonly pid: number
  /** Sends the signal, and gives what the process printed once it has ended. */
  stop(signal?: NodeJS.Signals): Promise<CliResult>
}

/** `volguard serve` in a real process. The caller owns `directory`. */
export async function spawnLinstorServer(
  directory: string,
  { listen = "127.0.0.1:0", args = [] }: { readonly listen?: string; readonly args?: readonly string[] } = {}
): Promise<ServerProcess> {
  const { child, ended } = startCli(
    ["--store", directory, "serve", "--listen", listen, "--node", SERVER_NODE, ...args],
    {
      env: { VOLGUARD_LUKS_ITERATIONS: "1000" }
    }
  )
  const url = await new Promise<string>((resolve, reject) => {
    child.stdout.once("data", (line: string) => resolve(line.trim()))
    ended.then(({ stderr }) => reject(new Error(`The server ended before it was ready:\n${stderr}`)), reject)
  })
  const stop = (signal: NodeJS.Signals = "SIGTERM"): Promise<CliResult> => {
    child.kill(signal)
    return ended
  }
  return { url, pid: child.pid ?? 0, stop }
}
