import { rm } from "node:fs/promises"
import { resolve } from "node:path"
import type { DeviceRecord } from "@volguard/core"
import { isFilesystem } from "@volguard/core/internal"
import { BlockDevices, type DeviceKey, type PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { checkExportTarget, exportImage, importImage, measureImage } from "../bytes/images.js"
import { toPortError } from "../host/errors.js"
import { startFreeze, type Freeze } from "../host/freezer.js"
import { deviceLocks } from "../host/locks.js"
import { commandRunner, defaultSearchPath, findProgram, type CommandContext } from "../host/tools.js"
import type { BlockTools } from "../layers/layer.js"
import { signaturesOn } from "../layers/signatures.js"
import { validateOptions, type BlockDevicesOptions } from "./options.js"
import { extentOf, performOn } from "./perform.js"
import { openRegistry } from "./registry.js"
import { checkRequirements } from "./requirements.js"
import { viewOf, type Stack } from "./stack.js"

/** The block devices port on this machine. */
export interface LocalBlockDevices extends BlockDevices {
  /** Thaws and unlocks whatever is still held. Attached volumes stay attached. */
  close(): Promise<void>
}

const DEFAULT_MAX_FREEZE_MS = 600_000

/** An interruption waits for the work to stop, so that nothing of ours writes once the device's lock is released. */
const attempt = <A>(work: (signal: AbortSignal) => A | Promise<A>): Effect.Effect<A, PortError> =>
  Effect.async<A, PortError>((resume, signal) => {
    const settled = (async () => work(signal))().then(
      (value) => resume(Effect.succeed(value)),
      (cause: unknown) => resume(Effect.fail(toPortError(cause)))
    )
    return Effect.promise(() => settled)
  })

/**
 * Opens the file pool in `directory`, any LVM thin pool, and the layers and filesystems on them. It touches nothing
 * until it is used. STORAGE on the file pool needs no root and no tool.
 *
 * @throws `InvalidInputError` if an option is out of range.
 */
export function openBlockDevices(options: BlockDevicesOptions): LocalBlockDevices {
  validateOptions(options)
  const { searchPath = defaultSearchPath(), maxFreezeMs = DEFAULT_MAX_FREEZE_MS } = options
  const directory = resolve(options.directory)
  const registry = openRegistry(directory, options)
  const locks = deviceLocks(directory)
  const freezes = new Map<string, Freeze>()

  const contextOf = (id: string, signal: AbortSignal): CommandContext => ({
    searchPath,
    signal,
    lockFd: locks.descriptorOf(id)
  })
  const toolsOf = (id: string, signal: AbortSignal): BlockTools => ({
    run: commandRunner(contextOf(id, signal)),
    require: (...programs) => programs.forEach((program) => findProgram(program, searchPath)),
    signal
  })
  const on = <A>(
    device: DeviceRecord,
    work: (stack: Stack) => A | Promise<A>,
    key?: DeviceKey
  ): Effect.Effect<A, PortError> =>
    attempt((signal) => work({ ...registry.resolve(device), ...toolsOf(device.id, signal), key }))

  return {
    layers: [...registry.layers.flatMap((layer) => (isFilesystem(layer) ? [] : [layer.kind])).sort(), "STORAGE"],
    settingsOf: (kind) =>
      attempt(async (signal) =>
        kind === "STORAGE" ? {} : ((await registry.layerOf(kind).settings?.(toolsOf("", signal))) ?? {})
      ),
    check: (device, purpose, key) => on(device, (stack) => checkRequirements(stack, purpose), key),
    tryLock: (id) => attempt(() => locks.tryLock(id)),
    unlock: (id) => attempt(() => locks.unlock(id)),
    probe: (device) => on(device, viewOf),
    findFilesystem: (device) =>
      on(device, async (stack) => {
        const [only, ...more] = await signaturesOn(stack.run, await extentOf(stack))
        const found = registry.layers.find((layer) => isFilesystem(layer) && layer.signature === only)
        return only === undefined || more.length > 0 ? undefined : found?.kind
      }),
    perform: (device, action, key) => on(device, (stack) => performOn(stack, action), key),
    freeze: (id, mountPoint) =>
      attempt(
        async (signal) => void freezes.set(id, await startFreeze(contextOf(id, signal), mountPoint, maxFreezeMs))
      ),
    thaw: (id, mountPoint) =>
      attempt(async (signal) => {
        const freeze = freezes.get(id)
        freezes.delete(id)
        const ending = (await freeze?.end()) ?? "orphaned"
        // Status 1 says that it was not frozen.
        if (ending === "orphaned") await toolsOf(id, signal).run("fsfreeze", ["-u", mountPoint], { accept: [0, 1] })
        return ending === "lasted"
      }),
    copy: (source, target, mode, reportBytes) =>
      on(target, (stack) => stack.pool.copy(stack, registry.resolve(source).device, mode, reportBytes)),
    measureImage: (file) => attempt(() => measureImage(file)),
    importImage: (device, file, reportBytes) =>
      on(device, async (stack) =>
        importImage(file, (await extentOf(stack)).path, device.sizeBytes, { signal: stack.signal, reportBytes })
      ),
    exportImage: (device, file, reportBytes) =>
      on(device, async (stack) => {
        const source = { id: device.id, path: (await extentOf(stack)).path, sizeBytes: device.sizeBytes }
        await checkExportTarget(file, directory)
        await exportImage(source, file, { signal: stack.signal, reportBytes })
      }),
    locate: (device) => on(device, ({ pool }) => pool.locate(device.id)),
    remove: (device) =>
      on(device, async (stack) => {
        await rm(stack.scratchFile, { force: true })
        await stack.pool.remove(stack)
      }),
    async close() {
      await Promise.all([...freezes.values()].map((freeze) => freeze.end()))
      freezes.clear()
      locks.unlockAll()
    }
  }
}

/** {@link openBlockDevices} as an Effect layer. */
export const blockDevicesLayer = (options: BlockDevicesOptions): Layer.Layer<BlockDevices> =>
  Layer.scoped(
    BlockDevices,
    Effect.acquireRelease(
      Effect.sync(() => openBlockDevices(options)),
      (devices) => Effect.promise(() => devices.close())
    )
  )
