# What `volguard expand pvc/NAME` and `volguard expand sts/NAME` need. Put the account, the Role and its binding in the
# workload's namespace, here `default`.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: volguard-expand
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: volguard-expand
  namespace: default
rules:
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  # A StatefulSet only: the set, and the ConfigMaps that hold its saved manifest and its lock.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, patch, delete]
  # --allow-downtime only. The patch is a finalizer, for a pod under a disruption budget.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: volguard-expand
  namespace: default
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: volguard-expand }
subjects:
  - { kind: ServiceAccount, name: volguard-expand, namespace: default }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: volguard-expand
rules:
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
  # Only on clusters whose claims show no allocatedResources.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get]
  # --offline only.
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: volguard-expand
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: volguard-expand }
subjects:
  - { kind: ServiceAccount, name: volguard-expand, namespace: default }
