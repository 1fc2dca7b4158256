# The least access for rebuilding replicas and filling claims in one namespace, here `default`.
# Each role says what needs it. Leave out those that you do not use, with their bindings.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: volguard-rebuild
  namespace: default
---
# Every rebuild. The ConfigMaps are its record and the workload's lock.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: volguard-rebuild
  namespace: default
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [get, list, watch, delete]
  # `patch` writes annotations only: to wake a controller that is backing off, and to choose a node.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, patch]
  - apiGroups: [workloads.kubeblocks.io]
    resources: [instancesets]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: volguard-rebuild
  namespace: default
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: volguard-rebuild }
subjects: [{ kind: ServiceAccount, name: volguard-rebuild, namespace: default }]
---
# Every rebuild and claim fill. It only reads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: volguard-rebuild-read
rules:
  - apiGroups: [""]
    resources: [persistentvolumes, nodes]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: volguard-rebuild-read
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: volguard-rebuild-read }
subjects: [{ kind: ServiceAccount, name: volguard-rebuild, namespace: default }]
---
# Rebuilds from a backup, and claim fills.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: volguard-rebuild-restore
  namespace: default
rules:
  # `patch` is for claim fills alone.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, patch]
  # For a restore pod, or snapshots on a WaitForFirstConsumer class.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: volguard-rebuild-restore
  namespace: default
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: volguard-rebuild-restore }
subjects: [{ kind: ServiceAccount, name: volguard-rebuild, namespace: default }]
---
# Rebuilds from a backup. Kubernetes cannot limit this to one namespace's volumes, so grant it with care.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: volguard-rebuild-hand-off
rules:
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [patch, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: volguard-rebuild-hand-off
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: volguard-rebuild-hand-off }
subjects: [{ kind: ServiceAccount, name: volguard-rebuild, namespace: default }]
