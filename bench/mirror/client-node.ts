import { KubeConfig, StorageV1Api } from "@kubernetes/client-node"
import { copyOf, guestPath, hostPath, report, sixteenAtATime } from "./side.js"

function clientOf(path: string): StorageV1Api {
  const config = new KubeConfig()
  config.loadFromFile(path)
  return config.makeApiClient(StorageV1Api)
}

const [host, guest] = [clientOf(hostPath), clientOf(guestPath)]
await report(async () =>
  sixteenAtATime((await host.listStorageClass()).items, (item) => guest.createStorageClass({ body: copyOf(item) }))
)
