# What `volguard mirror` needs in the host cluster. It only reads there.
apiVersion: v1
kind: Namespace
metadata:
  name: volguard
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: volguard-mirror-host
  namespace: volguard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: volguard-mirror-host
rules:
  # `watch` is needed only with --watch.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
  # The UID of kube-system is the cluster's identity.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: volguard-mirror-host
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: volguard-mirror-host
subjects:
  - kind: ServiceAccount
    name: volguard-mirror-host
    namespace: volguard
