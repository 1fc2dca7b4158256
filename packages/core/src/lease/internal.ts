export { abandonedLease, checkCandidate, leaseHolderOf, LEASE_LABEL, releasedLease } from "./decide.js"
