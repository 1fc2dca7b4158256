import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { cleanup, listLeftovers, type Cluster, type LeftoversRequest } from "@volguard/runtime"
import { homeOfLeftover } from "@volguard/runtime/internal"
import { namesCluster, openStore, type StoreFlags } from "../backends/store.js"
import type { Handler } from "../shell/declare.js"
import type { Invocation } from "../shell/invocation.js"

const openCluster = async (invocation: Invocation): Promise<{ cluster: Cluster; namespace: string }> =>
  (await import("../backends/kubernetes.js")).openCluster(invocation)

/** A named store is looked at alone, unless a flag points at a cluster as well. */
const wantsCluster = ({ globals }: Invocation): boolean => !globals.store || namesCluster(globals)

export const leftoversCommand: Handler<[], StoreFlags & { operation?: LeftoversRequest["operations"] }> = async (
  invocation,
  _args,
  flags
) => {
  const inStore = invocation.globals.store || flags.journal ? await openStore(invocation, flags) : {}
  const { cluster, namespace } = wantsCluster(invocation) ? await openCluster(invocation) : {}
  const listing = listLeftovers({ namespace, operations: flags.operation })
  invocation.list(await invocation.call(listing, { ...inStore, cluster }), {
    ID: ({ name }) => name,
    OPERATION: ({ operation }) => operation,
    SINCE: ({ since }) => since ?? "",
    WHAT: ({ message, remedy }) => `${message} ${remedy}`
  })
}

export const cleanupCommand: Handler<[string], StoreFlags> = async (invocation, [id], flags) => {
  const inCluster = homeOfLeftover(id) === "cluster"
  if (inCluster && !wantsCluster(invocation)) {
    throw new InvalidInputError(
      "InvalidLeftoverId",
      `${quoted(id)} is not the id of a leftover in a store.`,
      "Give an id as `volguard leftovers` shows it, such as volume/NAME. For one in a cluster, add -n or --kubeconfig."
    )
  }
  const { namespace, ...ports } = inCluster
    ? await openCluster(invocation)
    : { ...(await openStore(invocation, flags)), namespace: undefined }
  await invocation.confirm(`Give ${quoted(id)} up, and remove what it left?`)
  await invocation.perform(cleanup({ id, namespace }), ports)
}
