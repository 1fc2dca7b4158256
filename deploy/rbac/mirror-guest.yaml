# What `volguard mirror` needs in a guest cluster. A single pass needs only the ClusterRole.
apiVersion: v1
kind: Namespace
metadata:
  name: volguard
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: volguard-mirror
  namespace: volguard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: volguard-mirror
rules:
  # `watch` is needed only with --watch.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch, create, patch, delete]
  # The UID of kube-system is the cluster's identity.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: volguard-mirror
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: volguard-mirror
subjects:
  - kind: ServiceAccount
    name: volguard-mirror
    namespace: volguard
---
# Not needed with --no-leader-election.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: volguard-mirror-lease
  namespace: volguard
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: volguard-mirror-lease
  namespace: volguard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: volguard-mirror-lease
subjects:
  - kind: ServiceAccount
    name: volguard-mirror
    namespace: volguard
---
# Not needed with --no-events. Events about a StorageClass can only be kept in `default`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: volguard-mirror-events
  namespace: default
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: volguard-mirror-events
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: volguard-mirror-events
subjects:
  - kind: ServiceAccount
    name: volguard-mirror
    namespace: volguard
