import { join } from "node:path"
import type { BlockDevicesOptions } from "@volguard/block"
import { InvalidInputError } from "@volguard/core"
import { isFields, parseText, quoted } from "@volguard/core/internal"
import type { ConnectedCluster } from "@volguard/kubernetes"
import type { LinstorOptions, LinstorStore } from "@volguard/linstor"
import type { LocalStore, LocalStoreLayerOptions } from "@volguard/local"

/** Options of {@link openStore} for the embedded store. */
export interface EmbeddedStoreOptions extends LocalStoreLayerOptions {
  /** Pools, layers and tool settings. */
  readonly block?: Omit<BlockDevicesOptions, "directory">
}

const EMBEDDED_OPTIONS: Record<keyof EmbeddedStoreOptions, true> = {
  directory: true,
  key: true,
  node: true,
  block: true
}

const LINSTOR_OPTIONS: Record<keyof LinstorOptions, true> = {
  controllers: true,
  token: true,
  tls: true,
  env: true,
  readTimeoutMs: true,
  writeTimeoutMs: true,
  pageSize: true,
  signal: true
}

const STORE_REMEDY = "Give { directory } for the embedded store, or { controllers } for LINSTOR."

/** What is left out comes from the environment, so a misspelt option would open another store or cluster. */
function checkOptions(caller: string, options: unknown, known: object, remedy: string): void {
  if (!isFields(options)) throw new InvalidInputError("InvalidOption", `${caller} takes an object.`, remedy)
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(known, name) && options[name] !== undefined)
  if (unknown === undefined) return
  throw new InvalidInputError("InvalidOption", `${caller} has no option ${quoted(unknown)}.`, remedy)
}

const isEmbedded = (options: unknown): options is EmbeddedStoreOptions => isFields(options) && "directory" in options

async function openEmbeddedStore({ block, ...options }: EmbeddedStoreOptions): Promise<LocalStore> {
  const directory = parseText("store's directory", options.directory)
  const [{ openBlockDevices }, { openLocalStore }] = await Promise.all([
    import("@volguard/block"),
    import("@volguard/local")
  ])
  const devices = openBlockDevices({ ...block, directory: join(directory, "volumes") })
  const store = openLocalStore({ ...options, devices })
  const closeCatalog = store.close.bind(store)
  return Object.assign(store, { close: () => closeCatalog().finally(() => devices.close()) })
}

/** Opens the embedded store in `directory`, the same one that `volguard --store DIRECTORY` uses. Close it when done. */
export function openStore(options: EmbeddedStoreOptions): Promise<LocalStore>
/** Connects to a LINSTOR controller. Close it when done. */
export function openStore(options: LinstorOptions): Promise<LinstorStore>
export async function openStore(options: EmbeddedStoreOptions | LinstorOptions): Promise<LocalStore | LinstorStore> {
  if (isEmbedded(options)) {
    checkOptions("openStore({ directory })", options, EMBEDDED_OPTIONS, STORE_REMEDY)
    return openEmbeddedStore(options)
  }
  checkOptions("openStore", options, LINSTOR_OPTIONS, STORE_REMEDY)
  return (await import("@volguard/linstor")).connectLinstor(options)
}

/** Options of {@link openCluster}. */
export interface OpenClusterOptions {
  /** The kubeconfig's path. By default the files in `KUBECONFIG`, or else `~/.kube/config`. */
  readonly kubeconfig?: string
  readonly context?: string
}

/**
 * Connects to the cluster that a kubeconfig names. Close it when done.
 *
 * In a pod, or with a `KubeConfig` of your own, use `connectCluster` from `volguard/kubernetes`.
 */
export async function openCluster(options: OpenClusterOptions = {}): Promise<ConnectedCluster> {
  const remedy = "Give { kubeconfig: PATH }. A KubeConfig object goes to connectCluster, from volguard/kubernetes."
  checkOptions("openCluster", options, { kubeconfig: true, context: true }, remedy)
  const path = options.kubeconfig === undefined ? undefined : parseText("kubeconfig's path", options.kubeconfig)
  const [{ connectCluster }, { readKubeconfig }] = await Promise.all([
    import("@volguard/kubernetes"),
    import("@volguard/kubernetes/kubeconfig")
  ])
  return connectCluster({ kubeConfig: readKubeconfig({ path, context: options.context }) })
}
