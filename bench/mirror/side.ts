// What the three sides of the first-sync benchmark share. Each is a fresh process: SIDE HOST_KUBECONFIG GUEST_KUBECONFIG
import process from "node:process"
import { peakMiB } from "../measure.js"

export const [hostPath = "", guestPath = ""] = process.argv.slice(2)

interface Listed {
  readonly metadata?: { readonly name?: string; readonly labels?: Record<string, string> }
}

/** What a peer creates: the host's class, with marks of the size that volguard writes. */
export const copyOf = <Item extends Listed>(item: Item) => ({
  ...item,
  metadata: {
    name: item.metadata?.name,
    labels: item.metadata?.labels,
    annotations: JSON.parse(process.env.MARKS ?? "{}") as Record<string, string>
  }
})

export async function sixteenAtATime<Item>(
  items: readonly Item[],
  work: (item: Item) => Promise<unknown>
): Promise<void> {
  const remaining = items.values()
  await Promise.all(
    Array.from({ length: 16 }, async () => {
      for (const item of remaining) await work(item)
    })
  )
}

/** Times `work` from inside, which leaves the process's start-up out. */
export async function report(work: () => Promise<unknown>): Promise<void> {
  const [start, rss] = [performance.now(), process.memoryUsage.rss()]
  await work()
  const ms = performance.now() - start
  console.log(JSON.stringify({ ms, grownMiB: peakMiB() - rss / 2 ** 20 }))
}
