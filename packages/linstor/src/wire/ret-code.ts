/** The numbers in the low 15 bits of a `ret_code` that either end uses. */
export const RetCode = {
  Created: 1,
  Deleted: 2,
  Modified: 3,
  InvalidNodeName: 200,
  InvalidResourceName: 202,
  InvalidVolumeNumber: 205,
  InvalidVolumeSize: 206,
  InvalidPoolName: 208,
  InvalidProperty: 213,
  InvalidPassphrase: 216,
  InvalidSnapshotName: 218,
  InvalidPlaceCount: 219,
  InvalidKeyValueStoreName: 223,
  InvalidLayerKind: 224,
  InvalidLayerStack: 225,
  InvalidProvider: 227,
  InvalidRequest: 234,
  InvalidGroupName: 237,
  NodeNotFound: 300,
  DefinitionNotFound: 301,
  ReplicaNotFound: 302,
  VolumeNotFound: 303,
  PoolNotFound: 310,
  DefaultPoolNotFound: 311,
  MasterKeyNotFound: 312,
  SnapshotNotFound: 313,
  SnapshotReplicaNotFound: 315,
  KeyValueStoreNotFound: 316,
  GroupNotFound: 317,
  AccessDenied: 412,
  DefinitionExists: 501,
  ReplicaExists: 502,
  VolumeExists: 503,
  PassphraseExists: 512,
  SnapshotExists: 514,
  GroupExists: 522,
  NotUpToDate: 974,
  NoSpace: 980,
  SnapshotsUnsupported: 994,
  NodeOffline: 995,
  TooFewNodes: 996,
  InUse: 997,
  Unknown: 998,
  NotConnected: 1002,
  AlreadyPlaced: 1006,
  MasterKeyMissing: 1011,
  SizeUnchanged: 1023,
  AlreadyAbsent: 3000
} as const

const SEVERITIES = ["success", "info", "warning", "error"] as const
const ACTIONS = { create: 0x1000000n, modify: 0x2000000n, delete: 0x3000000n } as const
const SUBJECTS = {
  snapshot: 0xc0000n,
  volume: 0x300000n,
  replica: 0x340000n,
  definition: 0x380000n,
  group: 0x440000n
} as const
const SEVERITY_SHIFT = 62n
const CODE_MASK = 0x7fffn

export type Severity = (typeof SEVERITIES)[number]

export interface RetCodeParts {
  readonly severity: Severity
  readonly code: number
  readonly action?: keyof typeof ACTIONS
  readonly subject?: keyof typeof SUBJECTS
}

/** Packs a `ret_code`: a signed 64-bit number, so every error and warning is negative. */
export const packRetCode = ({ severity, code, action, subject }: RetCodeParts): bigint =>
  BigInt.asIntN(
    64,
    (BigInt(SEVERITIES.indexOf(severity)) << SEVERITY_SHIFT) |
      (action ? ACTIONS[action] : 0n) |
      (subject ? SUBJECTS[subject] : 0n) |
      (BigInt(code) & CODE_MASK)
  )

export const severityOf = (retCode: bigint): Severity =>
  SEVERITIES[Number(BigInt.asUintN(64, retCode) >> SEVERITY_SHIFT)] ?? "error"

export const codeOf = (retCode: bigint): number => Number(retCode & CODE_MASK)
