import { simulateStore } from "@volguard/testkit"
import { storeContract } from "@volguard/testkit/contracts"

for (const flavour of ["local", "linstor", "blockstor"] as const) {
  storeContract(`a simulated store like ${flavour}`, () => {
    const { store, admin } = simulateStore({ flavour })
    return {
      store,
      bytes: {
        write: ({ name }, number, data) => admin.write(name, Buffer.from(data).toString("hex"), number),
        read: ({ name, volumes }, number) =>
          Buffer.from(admin.read(name)[volumes.findIndex((volume) => volume.number === number)] ?? "", "hex")
      }
    }
  })
}
