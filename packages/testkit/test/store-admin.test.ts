import { simulateStore } from "@volguard/testkit"
import { storeAdminContract } from "@volguard/testkit/contracts"

storeAdminContract("the simulated store", () => simulateStore({ hasKey: false }))
