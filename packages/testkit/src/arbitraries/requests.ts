// Well-formed requests. An operation may still refuse one for what it finds, but never as malformed.
import {
  sameName,
  type ClaimFillRequest,
  type CloneVolumeRequest,
  type CreateGroupRequest,
  type CreateSnapshotRequest,
  type CreateVolumeRequest,
  type ExpandClaimRequest,
  type ExpandCsiVolumeRequest,
  type ExpandStatefulSetRequest,
  type ExpandVolumeRequest,
  type MirrorPolicy,
  type RebuildRequest,
  type RestoreVolumeRequest,
  type VolumeShape
} from "@volguard/core"
import fc, { type Arbitrary } from "fast-check"
import {
  csiVolumeState,
  labelSelector,
  layerStack,
  objectName,
  properties,
  propertyEdits,
  size,
  storeName,
  withOptional
} from "./values.js"

const joined = <A extends object, B extends object>(a: Arbitrary<A>, b: Arbitrary<B>): Arbitrary<A & B> =>
  fc.tuple(a, b).map(([left, right]) => ({ ...left, ...right }))

const volumeShape = (): Arbitrary<VolumeShape> =>
  withOptional(
    {},
    {
      layers: layerStack(),
      group: storeName("group"),
      size: size(),
      properties: propertyEdits(),
      replicas: fc.integer({ min: 1, max: 3 }),
      nodes: fc.array(storeName("node"), { minLength: 1, maxLength: 1 })
    }
  )

/** A request of `cloneVolume`. */
export const cloneRequest = (): Arbitrary<CloneVolumeRequest> =>
  joined(volumeShape(), fc.record({ source: storeName(), target: storeName() })).filter(
    ({ source, target }) => !sameName(source, target)
  )

/** A request of `restoreVolume`. */
export const restoreRequest = (): Arbitrary<RestoreVolumeRequest> =>
  joined(cloneRequest(), withOptional({ snapshot: storeName("snapshot") }, { allowReplace: fc.boolean() }))

/** A request of `createVolume`, by size. */
export const createVolumeRequest = (): Arbitrary<CreateVolumeRequest> =>
  joined(
    volumeShape(),
    withOptional({ name: storeName(), size: size() }, { filesystem: fc.constantFrom("ext4", "xfs", "btrfs") })
  )

/** A request of `createSnapshot`. It will do for `deleteSnapshot` too, less its properties. */
export const createSnapshotRequest = (): Arbitrary<CreateSnapshotRequest> =>
  withOptional({ source: storeName(), name: storeName("snapshot") }, { properties: properties() })

/** A request of `createGroup`. */
export const createGroupRequest = (): Arbitrary<CreateGroupRequest> =>
  withOptional({ name: storeName("group") }, { layers: layerStack(), properties: properties() })

const growthLimits = () => ({ maxSize: size(), maxGrowth: fc.integer({ min: 2, max: 100 }) })

/** A request of `expandVolume`. */
export const expandVolumeRequest = (): Arbitrary<ExpandVolumeRequest> =>
  withOptional({ name: storeName(), size: size() }, { number: fc.nat(2), ...growthLimits() })

/** A request of `expandCsiVolume`. */
export const expandCsiVolumeRequest = (): Arbitrary<ExpandCsiVolumeRequest> =>
  fc.record({
    id: objectName(),
    size: size(),
    volume: csiVolumeState().map((state) => ({
      state,
      ...(state === "staged" && { stagingPath: "/staging" }),
      ...(state === "node-published" && { path: "/target" })
    }))
  })

/** A request of `expandClaim`. */
export const expandClaimRequest = (): Arbitrary<ExpandClaimRequest> =>
  withOptional(
    { namespace: objectName(), name: objectName(), size: size() },
    { offline: fc.boolean(), ...growthLimits() }
  )

/** A request of `expandStatefulSet`. */
export const expandStatefulSetRequest = (): Arbitrary<ExpandStatefulSetRequest> =>
  joined(
    withOptional(
      { namespace: objectName(), name: objectName(), size: size() },
      { template: objectName(), ...growthLimits() }
    ),
    fc.constantFrom({}, { claimsOnly: true }, { offline: true }, { offline: true, allowDowntime: true })
  )

/** A request of `cloneClaim` or `restoreClaim`. */
export const claimFillRequest = (): Arbitrary<ClaimFillRequest> =>
  withOptional(
    { namespace: objectName(), source: objectName(), target: objectName() },
    {
      storageClass: objectName(),
      size: size(),
      accessModes: fc.subarray(["ReadWriteOnce", "ReadWriteMany"], { minLength: 1 })
    }
  ).filter(({ source, target }) => source !== target)

/** A request of `rebuildReplica`. */
export const rebuildRequest = (): Arbitrary<RebuildRequest> =>
  withOptional(
    {
      namespace: objectName(),
      name: fc.tuple(objectName(), fc.nat(4)).map((parts) => parts.join("-")),
      id: objectName()
    },
    {
      node: objectName(),
      fromSnapshots: fc.record({ data: objectName() }),
      minHealthy: fc.nat(2),
      allowSmaller: fc.boolean(),
      allowForceDelete: fc.boolean()
    }
  )

/** A request of `mirrorStorageClasses`, less its host. */
export const mirrorPolicy = (): Arbitrary<MirrorPolicy> =>
  withOptional(
    { owner: objectName() },
    {
      selector: labelSelector(),
      allowAdopt: fc.constantFrom<boolean | "unmarked">(true, false, "unmarked"),
      allowReplace: fc.boolean(),
      allowDefault: fc.boolean(),
      maxDeletes: fc.nat(20)
    }
  )
