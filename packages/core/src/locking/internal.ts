export {
  awaitLock,
  carriesToken,
  decideLock,
  decideUnlock,
  describeWorkload,
  LOCK_KEY_PREFIX,
  lockAfter,
  lockKeyOf,
  orphanedLockLeftover
} from "./workload-lock.js"
