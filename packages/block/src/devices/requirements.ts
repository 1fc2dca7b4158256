import { blockDepth, isFilesystem } from "@volguard/core/internal"
import type { DevicePurpose } from "@volguard/runtime"
import { requireLinux } from "../host/libc.js"
import { isUsableKey } from "../layers/luks.js"
import { probeLevels, siteOf, type Stack } from "./stack.js"

/** How many layers, from the bottom, the kernel must open so that what lies on the lowest `count` can be reached. */
function depthToReach({ pool, layers }: Stack, count: number): number {
  const seeThrough = pool.holdsFiles && layers.slice(0, Math.max(count - 1, 0)).every(({ layer }) => layer.trailing)
  return seeThrough ? 0 : count
}

function depthFor(stack: Stack, purpose: Exclude<DevicePurpose, "copyLive">): number {
  const { device } = stack
  switch (purpose) {
    case "create":
      return depthToReach(stack, device.layers.length - 1)
    case "transfer":
      return depthToReach(stack, blockDepth(device))
    case "grow":
      return depthToReach(stack, blockDepth(device) - 1)
    case "attach":
      return device.attachment?.mountPoint === undefined ? blockDepth(device) : device.layers.length
  }
}

/** Refuses what would otherwise fail halfway, for want of a tool, the kernel, a privilege or a key. */
export async function checkRequirements(stack: Stack, purpose: DevicePurpose): Promise<void> {
  const { device, pool, layers, key } = stack
  requireLinux()
  if (purpose === "copyLive") return pool.checkLiveCopy(stack)
  const depth = depthFor(stack, purpose)
  const initialise = purpose === "create"
  await pool.check(stack, { open: depth > 0, create: initialise })
  const testsKey = purpose === "grow" && isUsableKey(key)
  const levels = device.opened || testsKey ? await probeLevels(stack, blockDepth(device)) : []
  for (const [at, { layer, record }] of layers.entries()) {
    if (purpose === "transfer" && isFilesystem(record)) continue
    await layer.check(stack, {
      settings: record.settings,
      usableBytes: device.sizeBytes,
      initialise,
      open: at + 1 < depth,
      unlockable: isUsableKey(key) || levels[at + 1]?.probe.open === true
    })
    const lower = levels[at]?.extent
    if (testsKey && lower && levels[at + 1]?.probe.found === "present")
      await layer.checkKey?.(siteOf(stack, record, lower))
  }
  if (initialise && layers.length > 0) stack.require("wipefs")
}
