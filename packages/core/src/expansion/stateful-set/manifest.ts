import type { Manifest } from "../../cluster/object.js"
import type { Json } from "../../outcome/decision.js"
import type { ClaimTemplate, StatefulSet } from "../../workloads/views.js"
import type { MetadataPatch, SavedSet } from "./model.js"

/** Marks a set that was created from a saved manifest, until its field managers are back. */
export const RECREATED_MARK = "volguard/recreated-from"
/** The field manager of that create. It owns every field until the real ones are restored. */
export const RECREATING_MANAGER = "volguard-expand"

const withSize = (template: ClaimTemplate, storage: string): ClaimTemplate => {
  const { resources } = template.spec
  const requests = { ...resources?.requests, storage }
  return { ...template, spec: { ...template.spec, resources: { ...resources, requests } } }
}

/** The set to create in place of the saved one: the same, less what the API server assigns. */
export function manifestOf({ set, size, template }: SavedSet): Manifest {
  const { status, ...object } = set
  const { uid, resourceVersion, generation, creationTimestamp, managedFields, selfLink, ...metadata } = set.metadata
  const volumeClaimTemplates = set.spec.volumeClaimTemplates?.map((each) =>
    each.metadata.name === template ? withSize(each, size) : each
  )
  return {
    ...object,
    metadata: { ...metadata, annotations: { ...metadata.annotations, [RECREATED_MARK]: uid } },
    spec: { ...set.spec, volumeClaimTemplates }
  }
}

type ManagerEntry = { readonly [field: string]: Json | undefined }

const managersOf = ({ metadata: { managedFields } }: StatefulSet): readonly ManagerEntry[] =>
  Array.isArray(managedFields) ? (managedFields as readonly ManagerEntry[]) : []

const identityOf = ({ manager, operation, subresource }: ManagerEntry): string =>
  JSON.stringify([manager, operation, subresource])

/**
 * Gives the fields of a recreated set back to those who managed them, and drops the mark. A create cannot do this: its
 * author takes every field, whatever the manifest says. Whoever has written since the create keeps what they have.
 */
export function managersPatch(saved: SavedSet, live: StatefulSet): MetadataPatch {
  const since = managersOf(live).filter(({ manager }) => manager !== RECREATING_MANAGER)
  const known = new Set(since.map(identityOf))
  const managedFields = [...managersOf(saved.set).filter((entry) => !known.has(identityOf(entry))), ...since]
  return { annotations: { [RECREATED_MARK]: null }, ...(managedFields.length > 0 && { managedFields }) }
}
