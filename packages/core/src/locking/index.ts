export type { LockHolder, LockStep, WorkloadLock, WorkloadName } from "./workload-lock.js"
