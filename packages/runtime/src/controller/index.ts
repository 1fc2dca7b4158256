export { makeInformer, type Informer, type InformerOptions } from "./informer.js"
export { whileLeader, type ElectionEvent, type ElectionOptions } from "./leadership.js"
export { makeWorkQueue, type Requeue, type WorkQueue } from "./work-queue.js"
