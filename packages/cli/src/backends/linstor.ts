import { connectLinstor } from "@volguard/linstor"
import type { Store } from "@volguard/runtime"
import type { Invocation } from "../shell/invocation.js"

/** Connects to the controllers that `--store` names. Credentials come from the `LS_*` variables. */
export const openLinstor = async (invocation: Invocation, controllers: string): Promise<Store> =>
  invocation.use(await connectLinstor({ controllers, signal: invocation.signal }))
