// A controller on plain @kubernetes/client-node, with nothing of volguard in it.
// Each Scratch gets one claim, and its status names that claim.
import { ApiException, CoreV1Api, CustomObjectsApi, type KubeConfig, type V1ObjectMeta } from "@kubernetes/client-node"

interface Scratch {
  metadata: { name: string; namespace: string; uid: string }
  spec: { size: string }
  status?: { claim?: string }
}

export type NameClaim = (scratch: Scratch) => V1ObjectMeta

/** The planted bug: a pass that comes between the create and the status write makes a second claim. */
export const generatedName: NameClaim = ({ metadata }) => ({ generateName: `${metadata.name}-` })

/** The fix: every pass asks for the same name, so a second create changes nothing. */
export const derivedName: NameClaim = ({ metadata }) => ({ name: `scratch-${metadata.uid}` })

export async function reconcileAll(kubeConfig: KubeConfig, nameClaim: NameClaim): Promise<void> {
  const core = kubeConfig.makeApiClient(CoreV1Api)
  const custom = kubeConfig.makeApiClient(CustomObjectsApi)
  const resource = { group: "example.com", version: "v1", plural: "scratches" }
  const { items } = (await custom.listCustomObjectForAllNamespaces(resource)) as { items: Scratch[] }

  for (const scratch of items.filter(({ status }) => !status?.claim)) {
    const { name, namespace, uid } = scratch.metadata
    const ownerReferences = [{ apiVersion: "example.com/v1", kind: "Scratch", name, uid }]
    const metadata = { ...nameClaim(scratch), ownerReferences }
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: scratch.spec.size } } }
    const claim = await core
      .createNamespacedPersistentVolumeClaim({ namespace, body: { metadata, spec } })
      .catch((error: unknown) => {
        if (error instanceof ApiException && error.code === 409) return { metadata }
        throw error
      })
    const body = { ...scratch, status: { claim: claim.metadata?.name } }
    await custom.replaceNamespacedCustomObjectStatus({ ...resource, namespace, name, body })
  }
}
