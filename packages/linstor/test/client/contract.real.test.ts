import { parseLayerStack } from "@volguard/core"
import { connectLinstor } from "@volguard/linstor"
import { storeContract } from "@volguard/testkit/contracts"
import { startLinstorServer } from "../../../../test/support/linstor-server.js"
import { bytesAtPaths } from "./volume-bytes.js"

const { VOLGUARD_TEST_LINSTOR_URL: url, VOLGUARD_TEST_LINSTOR_LAYERS: layers = "DRBD,STORAGE" } = process.env

storeContract("our server, with DRBD metadata", async () => {
  const server = await startLinstorServer()
  const store = await connectLinstor({ controllers: server.url, env: {}, pageSize: 16 })
  return {
    store,
    layers: ["DRBD", "STORAGE"],
    bytes: bytesAtPaths(server.store),
    close: () => store.close().then(server.close)
  }
})

if (url) {
  // The LS_* variables are cleared for tests, so that none reaches a controller by default.
  const env = Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      name.startsWith("VOLGUARD_TEST_LS_") ? [[name.slice("VOLGUARD_TEST_".length), value]] : []
    )
  )
  storeContract(`the controller at ${url}`, async () => {
    const store = await connectLinstor({ controllers: url, env })
    const bytes = process.env.VOLGUARD_TEST_LINSTOR_IS_LOCAL === "1" ? bytesAtPaths(store) : undefined
    return { store, layers: parseLayerStack(layers.split(",")), bytes, close: store.close }
  })
}
