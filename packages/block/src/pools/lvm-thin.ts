import { quoted } from "@volguard/core/internal"
import * as Schema from "effect/Schema"
import { noSpace, refusal } from "../host/errors.js"
import { blockDeviceBytes, requireModule, requireRoot, requireUnclaimed } from "../host/kernel.js"
import { toolFailed } from "../host/tools.js"
import type { BlockTools } from "../layers/layer.js"
import { sizeless, type Pool, type PoolSite } from "./pool.js"

/** Set in the same command that makes a logical volume. We change or remove none that lacks it. */
const TAG = "volguard"
const NAME = "[A-Za-z0-9+_][A-Za-z0-9+_.-]{0,59}"

const rowSchema = () =>
  Schema.Struct({
    lv_name: Schema.String,
    lv_size: Schema.BigInt,
    lv_tags: Schema.String,
    lv_health_status: Schema.String,
    segtype: Schema.String,
    vg_extent_size: Schema.PositiveBigInt
  })

type Row = ReturnType<typeof rowSchema>["Type"]

export const isThinPoolName = (name: string): boolean => new RegExp(`^${NAME}/${NAME}$`).test(name)

const isOurs = ({ lv_tags }: Row): boolean => lv_tags.split(",").includes(TAG)

/** Thin volumes of one LVM thin pool. They stay active, and their copies share chunks but depend on no origin. */
export function lvmThinPool(poolName: string): Pool {
  const [group = "", thinPool = ""] = poolName.split("/")
  const nameOf = (id: string): string => `volguard_${id}`
  const locate = (id: string): string => `/dev/${group}/${nameOf(id)}`
  const fullName = (id: string): string => `${group}/${nameOf(id)}`
  let extentBytes: bigint | undefined

  const noSuchPool = (why: string): Error =>
    refusal({
      code: "PoolNotFound",
      message: `${quoted(poolName)} is not an LVM thin pool: ${why}.`,
      remedy: "Name a thin pool that `lvs` lists, as GROUP/POOL."
    })

  /** Asks for the group and picks from it: only a listing that succeeded shows that a volume is absent. */
  async function find({ run }: BlockTools, name: string): Promise<Row | undefined> {
    const row = rowSchema()
    const format = ["--reportformat=json", "--units=b", "--nosuffix", `--options=${Object.keys(row.fields).join()}`]
    const result = await run("lvm", ["lvs", ...format, `--select=lv_name="${name}"`, group], { accept: "any" })
    if (result.status !== 0) {
      throw /Volume group .* not found/.test(result.stderr) ? noSuchPool("no such group") : toolFailed("lvs", result)
    }
    const report = Schema.parseJson(Schema.Struct({ report: Schema.Tuple(Schema.Struct({ lv: Schema.Array(row) })) }))
    const [found] = Schema.decodeUnknownSync(report)(result.stdout).report[0].lv
    extentBytes ??= found?.vg_extent_size
    return found
  }

  async function findPool(tools: BlockTools): Promise<Row> {
    const pool = await find(tools, thinPool)
    if (pool?.segtype !== "thin-pool") throw noSuchPool(pool ? `it is a ${pool.segtype} volume` : "no such volume")
    return pool
  }

  async function findOwn({ device, ...tools }: PoolSite): Promise<Row | undefined> {
    const row = await find(tools, nameOf(device.id))
    if (row === undefined || isOurs(row)) return row
    throw refusal({
      code: "DeviceMismatch",
      message: `The logical volume ${fullName(device.id)} lacks the tag ${TAG}, so it is not ours.`,
      remedy: "Rename it if it is someone else's, or put the tag back if it was taken off."
    })
  }

  async function remove(site: PoolSite): Promise<void> {
    if ((await findOwn(site)) === undefined) return
    const path = locate(site.device.id)
    if ((await blockDeviceBytes(path)) !== undefined) await requireUnclaimed(path, site.signal)
    await site.run("lvm", ["lvremove", "--yes", fullName(site.device.id)])
  }

  async function create(site: PoolSite, how: readonly string[]): Promise<void> {
    const args = ["lvcreate", "--yes", `--name=${nameOf(site.device.id)}`, `--addtag=${TAG}`, ...how]
    const first = await site.run("lvm", args, { accept: "any" })
    if (first.status === 0) return
    if (/free space in thin pool|[Oo]ut of (data|metadata) space/.test(first.stderr))
      throw noSpace(`${poolName} is full`)
    if (!/already exists/.test(first.stderr)) throw toolFailed("lvcreate", first)
    await remove(site)
    await site.run("lvm", args)
  }

  const activate = async ({ run, device }: PoolSite, flag: string): Promise<void> =>
    void (await run("lvm", ["lvchange", flag, "--ignoreactivationskip", fullName(device.id)]))

  return {
    holdsFiles: false,
    locate,

    async check(site, demand) {
      await requireRoot("An LVM pool")
      site.require("lvm")
      await requireModule(site.run, "dm_thin_pool", "/sys/module/dm_thin_pool")
      if (demand.create && (await findPool(site)).lv_health_status === "out_of_data")
        throw noSpace(`${poolName} is full`)
    },

    checkLiveCopy: () => Promise.resolve(),

    unitBytes: async (tools) => extentBytes ?? (await findPool(tools)).vg_extent_size,

    async probe(site) {
      const path = locate(site.device.id)
      const sizeBytes = await blockDeviceBytes(path)
      // An active volume that the record vouches for needs no LVM command, each of which scans every disk.
      const vouched = site.device.layers[0]?.state === "initialised" || site.device.phase === "ready"
      if (sizeBytes === undefined || !vouched) {
        const row = await find(site, nameOf(site.device.id))
        if (row === undefined) return { probe: sizeless("nothing") }
        if (!isOurs(row)) return { probe: sizeless("foreign", `a logical volume without the tag ${TAG}`) }
        if (sizeBytes === undefined) {
          return { probe: { found: "present", sizeBytes: row.lv_size, capacityBytes: row.lv_size, open: false } }
        }
      }
      return {
        probe: { found: "present", sizeBytes, capacityBytes: sizeBytes, open: true, staysOpen: true, path },
        extent: { path, sizeBytes, form: "device" }
      }
    },

    create: (site, backingBytes) =>
      create(site, ["--type=thin", `--virtualsize=${backingBytes}b`, `--thinpool=${poolName}`]),

    async extend(site, backingBytes) {
      const row = await findOwn(site)
      // LVM's own record may be ahead of the kernel, if the last lvextend died between the two.
      if (row !== undefined && row.lv_size >= backingBytes) return activate(site, "--refresh")
      await site.run("lvm", ["lvextend", `--size=${backingBytes}b`, fullName(site.device.id)])
    },

    open: (site) => activate(site, "--activate=y"),
    refresh: (site) => activate(site, "--refresh"),
    close: (site) => activate(site, "--activate=n"),

    // A thin snapshot is flagged to skip activation unless told, and activating it then exits 0 having done nothing.
    copy: (target, source) => create(target, ["--snapshot", "--setactivationskip=n", fullName(source.id)]),

    remove
  }
}
