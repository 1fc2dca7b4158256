import type { LayerAction } from "@volguard/core"
import { blockDepth } from "@volguard/core/internal"
import { failure } from "../host/errors.js"
import type { BlockExtent } from "../layers/layer.js"
import { probeLevels, siteOf, type Stack } from "./stack.js"

const outOfReach = ({ device }: Stack): Error =>
  failure({ code: "DeviceError", message: `A layer of device ${device.id} that was open a moment ago is gone.` })

/** The bytes that the lowest `count` layers offer. By default those that a user sees. */
export async function extentOf(stack: Stack, count = blockDepth(stack.device)): Promise<BlockExtent> {
  const extent = (await probeLevels(stack, count)).at(-1)?.extent
  if (extent === undefined) throw outOfReach(stack)
  return extent
}

async function performOnPool(stack: Stack, action: LayerAction): Promise<void> {
  const { pool } = stack
  switch (action._tag) {
    case "Initialise":
      return pool.create(stack, action.backingBytes)
    case "Extend":
      return pool.extend(stack, action.backingBytes)
    case "Grow":
      return pool.refresh(stack)
    case "Open":
      return pool.open(stack)
    case "Close":
      return pool.close(stack)
    case "Replay":
    case "Renew":
      return
  }
}

const METHODS = {
  Initialise: "initialise",
  Extend: "grow",
  Grow: "grow",
  Open: "open",
  Close: "close",
  Replay: "replay",
  Renew: "renew"
} as const

export async function performOn(stack: Stack, action: LayerAction): Promise<void> {
  if (action.index === 0) return performOnPool(stack, action)
  const level = stack.layers[action.index - 1]
  if (level === undefined) throw outOfReach(stack)
  await level.layer[METHODS[action._tag]]?.(siteOf(stack, level.record, await extentOf(stack, action.index)))
}
