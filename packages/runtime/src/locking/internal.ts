export { listLocks, observeLock, performLockStep } from "./workload-lock.js"
