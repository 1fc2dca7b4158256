import { createHash, randomUUID } from "node:crypto"
import { LUKS_HEADER_BYTES } from "@volguard/core/internal"
import type { DeviceKey } from "@volguard/runtime"
import { readBytes } from "../bytes/files.js"
import { refusal } from "../host/errors.js"
import { blockDeviceBytes, deviceBusy, requireModule } from "../host/kernel.js"
import { toolFailed } from "../host/tools.js"
import type { BlockLayer, LayerSite } from "./layer.js"
import { LUKS_PROBE_BYTES, luksDataOffset } from "./luks-header.js"

/** Options of the LUKS layer. */
export interface LuksOptions {
  /**
   * Derives keys with this many rounds of PBKDF2, 1000 or more, in place of cryptsetup's Argon2, which takes seconds
   * on purpose. Only for tests, and for keys that are long and random.
   */
  readonly pbkdf2Iterations?: number
}

const MAX_KEY_BYTES = 8 * 1024 * 1024
const WRONG_KEY = 2
const BUSY = 5

const keyNeeded = (): Error =>
  refusal({
    code: "DeviceKeyNeeded",
    message: `The LUKS layer needs its key, of 1 to ${MAX_KEY_BYTES} bytes.`,
    remedy: "Give the volume's key, with --key-file on the command line."
  })

export const isUsableKey = (key: DeviceKey | undefined): key is DeviceKey =>
  key !== undefined && key.length > 0 && Buffer.byteLength(key) <= MAX_KEY_BYTES

function keyOf({ key }: LayerSite): DeviceKey {
  if (!isUsableKey(key)) throw keyNeeded()
  return key
}

async function unlock(site: LayerSite, ...args: readonly string[]): Promise<void> {
  const options = { input: keyOf(site), accept: [0, WRONG_KEY] }
  const { status } = await site.run("cryptsetup", ["open", "--type=luks", "--key-file=-", ...args], options)
  if (status !== WRONG_KEY) return
  throw refusal({
    code: "WrongKey",
    message: `The key does not open ${site.name}.`,
    remedy: "Give the key that the volume, or its source, was made with. A trailing newline is part of a key."
  })
}

/** A test takes seconds on purpose, and an operation asks before each of its steps. So the last success is kept. */
function rememberingKeyCheck(): (site: LayerSite) => Promise<void> {
  let accepted: string | undefined
  return async (site) => {
    const header = await readBytes(site.lower.path, 0n, LUKS_PROBE_BYTES)
    const digest = createHash("sha256").update(header).update(keyOf(site)).digest("hex")
    // Without locks, cryptsetup does not repair a damaged header as it reads it.
    if (digest !== accepted) await unlock(site, "--test-passphrase", "--disable-locks", site.lower.path)
    accepted = digest
  }
}

/** LUKS2, with its data offset and sector size pinned: cryptsetup picks other ones for files than for devices. */
export const luksLayer = ({ pbkdf2Iterations }: LuksOptions = {}): BlockLayer => ({
  kind: "LUKS",
  signature: "crypto_LUKS",

  async check(tools, { initialise, open, unlockable }) {
    if (initialise || open) tools.require("cryptsetup")
    if (open) await requireModule(tools.run, "dm_crypt", "/sys/module/dm_crypt")
    if ((initialise || open) && !unlockable) throw keyNeeded()
  },

  overhead: () => LUKS_HEADER_BYTES,

  // Read here, because `cryptsetup isLuks` and `luksDump` write: they repair a damaged header.
  async probe({ name, lower }) {
    if (lower.sizeBytes < LUKS_PROBE_BYTES) return { found: "nothing" }
    const offset = luksDataOffset(await readBytes(lower.path, 0n, LUKS_PROBE_BYTES))
    if (offset === undefined) return { found: "nothing" }
    const capacityBytes = lower.sizeBytes - offset
    const path = `/dev/mapper/${name}`
    const sizeBytes = lower.form === "device" ? await blockDeviceBytes(path) : undefined
    return { found: "present", capacityBytes, ...(sizeBytes !== undefined && { open: true, path, sizeBytes }) }
  },

  async initialise(site) {
    const cost =
      pbkdf2Iterations === undefined ? [] : ["--pbkdf=pbkdf2", `--pbkdf-force-iterations=${pbkdf2Iterations}`]
    const layout = ["--type=luks2", "--sector-size=512", `--offset=${LUKS_HEADER_BYTES / 512n}`]
    await site.run("cryptsetup", ["luksFormat", "--batch-mode", ...layout, ...cost, "--key-file=-", site.lower.path], {
      input: keyOf(site)
    })
  },

  // With the volume key in the kernel keyring, every later resize would ask for the passphrase again.
  open: (site) => unlock(site, "--disable-keyring", site.lower.path, site.name),

  checkKey: rememberingKeyCheck(),

  async grow({ run, name }) {
    await run("cryptsetup", ["resize", name])
  },

  async close({ run, name }) {
    const result = await run("cryptsetup", ["close", name], { accept: "any" })
    if (result.status === BUSY) throw deviceBusy(`/dev/mapper/${name}`)
    if (result.status !== 0) throw toolFailed("cryptsetup", result)
  },

  async renew({ run, lower }) {
    await run("cryptsetup", ["luksUUID", "--batch-mode", `--uuid=${randomUUID()}`, lower.path])
  }
})
