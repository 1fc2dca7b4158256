import { InvalidInputError, type Properties, type VolumeShape } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import type { StoreFlags } from "../backends/store.js"

export interface ShapeFlags extends StoreFlags {
  readonly size?: string
  readonly layers?: string
  readonly group?: string
  readonly replicas?: number
  readonly node?: readonly string[]
  readonly set?: readonly string[]
  readonly unset?: readonly string[]
  readonly unsetNamespace?: readonly string[]
}

export const layersOf = (flag: string | undefined): string[] | undefined =>
  flag?.split(",").map((layer) => layer.trim())

export const propertiesOf = (pairs: readonly string[] = []): Properties =>
  Object.fromEntries(
    pairs.map((pair) => {
      const at = pair.indexOf("=")
      if (at >= 0) return [pair.slice(0, at), pair.slice(at + 1)]
      throw new InvalidInputError(
        "InvalidProperty",
        `--set ${quoted(pair)} has no value.`,
        "Write it as --set Aux/team=shop."
      )
    })
  )

export const shapeOf = (flags: ShapeFlags): VolumeShape => ({
  size: flags.size,
  layers: layersOf(flags.layers),
  group: flags.group,
  replicas: flags.replicas,
  nodes: flags.node,
  properties: { set: propertiesOf(flags.set), delete: flags.unset, deleteNamespaces: flags.unsetNamespace }
})
