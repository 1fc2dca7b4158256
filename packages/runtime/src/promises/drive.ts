import type { Outcome } from "@volguard/core"
import * as effects from "../loop/drive.js"
import type { Operation } from "../loop/operation.js"
import { call, type Cancellable, type PortsFor } from "./call.js"

/** Drives an operation to its end, sitting out waits and riding out outages. For scripts. */
export const run = <R = never>(
  operation: Operation<R>,
  options: NoInfer<PortsFor<R>> & effects.RunOptions & Cancellable
): Promise<Outcome> => call(effects.run(operation, options), options)

/** Acts until the operation ends or would have to wait, then says when to come back. For reconcilers. */
export const step = <R = never>(
  operation: Operation<R>,
  options: NoInfer<PortsFor<R>> & effects.StepOptions & Cancellable
): Promise<Outcome> => call(effects.step(operation, options), options)

/** Lists the steps up to the first unknown, and writes nothing. It also gives the status of work under way. */
export const plan = <R = never>(
  operation: Operation<R>,
  options: NoInfer<PortsFor<R>> & effects.StepOptions & Cancellable
): Promise<Outcome> => call(effects.plan(operation, options), options)
