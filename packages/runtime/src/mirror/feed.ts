import * as Effect from "effect/Effect"
import type { Cluster } from "../cluster/port.js"
import { makeInformer, type Informer } from "../controller/informer.js"
import type { PortError } from "../ports/port-error.js"
import { ALL_CLASSES, blame, identityOf, type Side } from "./clusters.js"

/** One cluster's classes as a watch shows them, and the identity of the cluster that they were listed from. */
export interface Feed extends Informer {
  id(): string | undefined
  isConnected(): boolean
}

export interface FeedListener {
  readonly onChange: (name: string) => void
  readonly onListed: () => void
  /** Called once for each new error, not for each retry that meets it. */
  readonly onError: (error: PortError) => void
}

export function makeFeed(side: Side, cluster: Cluster, listener: FeedListener): Feed {
  let id: string | undefined
  let nextId: string | undefined
  let reported: string | undefined
  let listing = false
  const informer = makeInformer(cluster, ALL_CLASSES, {
    beforeList: Effect.map(identityOf(cluster), (identity) => {
      nextId = identity
      listing = true
    }),
    // `onListed` covers a list's changes, and by then `id` belongs to the cache.
    onChange: (name) => void (listing || listener.onChange(name)),
    onListed() {
      id = nextId
      listing = false
      reported = undefined
      listener.onListed()
    },
    onError(error) {
      if (error.message !== reported) listener.onError(blame(side, error))
      reported = error.message
    }
  })
  const error = (): PortError | undefined => {
    const cause = informer.error()
    return cause && blame(side, cause)
  }
  return { ...informer, error, id: () => id, isConnected: () => informer.hasListed() && !informer.error() }
}
