apiVersion: v1
kind: ServiceAccount
metadata:
  name: firesteel-manager
  namespace: firesteel-system
  labels: {cluster.x-k8s.io/provider: infrastructure-firesteel}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: firesteel-manager
  labels: {cluster.x-k8s.io/provider: infrastructure-firesteel}
rules:
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters, machines], verbs: [list, watch]}
  - {apiGroups: [infrastructure.cluster.x-k8s.io], resources: [firesteelclusters], verbs: [list, watch]}
  - {apiGroups: [infrastructure.cluster.x-k8s.io], resources: [firesteelmachines], verbs: [list, watch, patch]}
  - {apiGroups: [infrastructure.cluster.x-k8s.io], resources: [firesteelclusters/status, firesteelmachines/status], verbs: [patch]}
  # Bootstrap data, user data and a cluster's kubeconfig, each by its name.
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: firesteel-manager
  labels: {cluster.x-k8s.io/provider: infrastructure-firesteel}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: firesteel-manager}
subjects:
  - {kind: ServiceAccount, name: firesteel-manager, namespace: firesteel-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: firesteel-leader-election
  namespace: firesteel-system
  labels: {cluster.x-k8s.io/provider: infrastructure-firesteel}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [firesteel-capi], verbs: [get, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: firesteel-leader-election
  namespace: firesteel-system
  labels: {cluster.x-k8s.io/provider: infrastructure-firesteel}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: firesteel-leader-election}
subjects:
  - {kind: ServiceAccount, name: firesteel-manager, namespace: firesteel-system}
