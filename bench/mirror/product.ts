import { connectCluster } from "@volguard/kubernetes"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import { mirrorStorageClasses } from "@volguard/runtime"
import { run } from "@volguard/runtime/promise"
import { guestPath, hostPath, report } from "./side.js"

const open = (path: string) => connectCluster({ kubeConfig: readKubeconfig({ path }) })
const [host, cluster] = [open(hostPath), open(guestPath)]
await report(async () => {
  const outcome = await run(mirrorStorageClasses({ host, owner: "bench" }), { cluster })
  if (outcome.outcome !== "done") throw new Error(outcome.message)
})
