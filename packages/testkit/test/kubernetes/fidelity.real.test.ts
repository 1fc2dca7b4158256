import { readFileSync } from "node:fs"
import { join } from "node:path"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import { afterAll, beforeAll, expect } from "vitest"
import { startControlPlane, type ControlPlane } from "../../../../test/support/control-plane.js"
import { addNode, startStandIns, type Running } from "../../../../test/support/stand-ins.js"
import { eventually } from "../../src/contracts/cluster-bench.js"
import { fidelitySuite } from "./fidelity.js"
import { sender, type Send } from "./wire-facts.js"

const widgetDefinition = {
  metadata: { name: "widgets.volguard.test" },
  spec: {
    group: "volguard.test",
    scope: "Namespaced",
    names: { kind: "Widget", plural: "widgets" },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } }
      }
    ]
  }
}

let plane: ControlPlane
let standIns: Running | undefined
let send: Send

beforeAll(async () => {
  plane = await startControlPlane({ controllerArgs: ["--pvclaimbinder-sync-period=1s"] })
  const config = readKubeconfig({ path: plane.kubeconfig })
  send = sender(config.getCurrentCluster()?.server ?? "", {
    ca: readFileSync(join(plane.dir, "tls.crt")),
    headers: { authorization: `Bearer ${config.getCurrentUser()?.token}` }
  })
  await send("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", widgetDefinition)
  for (const node of ["node-a", "node-b", "node-c"]) await addNode(plane.admin, node)
  standIns = startStandIns(plane.admin)
  await eventually(async () => expect((await send("GET", "/apis/volguard.test/v1/widgets")).status).toBe(200))
})

afterAll(() => Promise.resolve(standIns?.stop()).finally(() => plane.stop()))

fidelitySuite(
  "a real control plane",
  () => plane.admin,
  () => send
)
