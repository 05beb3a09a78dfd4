# k0smotron 2 on Flatcar, with k0s's own virtual address.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods: {cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]}
    services: {cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FiresteelCluster, name: "${CLUSTER_NAME}"}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: K0sControlPlane, name: "${CLUSTER_NAME}-control-plane"}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FiresteelCluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  controlPlaneEndpoint: {host: "${CONTROL_PLANE_VIP}", port: 6443}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FiresteelMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  template:
    spec:
      hardwareSelector: {role: "${FIRESTEEL_CONTROL_PLANE_ROLE}"}
      osImage: "${FIRESTEEL_OS_IMAGE:=flatcar}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FiresteelMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
      hardwareSelector: {role: "${FIRESTEEL_WORKER_ROLE}"}
      osImage: "${FIRESTEEL_OS_IMAGE:=flatcar}"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${WORKER_MACHINE_COUNT}
  selector: {}
  rollout: # which needs no spare machine
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    spec:
      clusterName: "${CLUSTER_NAME}"
      version: "${KUBERNETES_VERSION}"
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: K0sWorkerConfigTemplate, name: "${CLUSTER_NAME}-workers"}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FiresteelMachineTemplate, name: "${CLUSTER_NAME}-workers"}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: K0sWorkerConfigTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
      args: [--kubelet-extra-args=--volume-plugin-dir=/var/lib/k0s/volume-plugins]
      k0sInstallDir: /opt/bin # /usr is read-only
      provisioner:
        type: ignition
        ignition:
          variant: flatcar
          version: 1.1.0
          additionalConfig: |
            variant: flatcar
            version: 1.1.0
            passwd:
              users:
                - {name: core, ssh_authorized_keys: ["${SSH_PUBLIC_KEY}"]}
            systemd:
              units:
                - {name: locksmithd.service, mask: true} # it would reboot nodes without a drain
                - name: k0s-bootstrap.service
                  dropins:
                    - name: 10-once.conf
                      contents: |
                        [Unit]
                        Wants=network-online.target
                        ConditionPathExists=!/etc/k0s-bootstrapped
                        [Service]
                        ExecStartPost=/usr/bin/touch /etc/k0s-bootstrapped
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: K0sControlPlane
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: "${KUBERNETES_VERSION}+k0s.0"
  updateStrategy: Recreate
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: FiresteelMachineTemplate, name: "${CLUSTER_NAME}-control-plane", namespace: "${NAMESPACE}"}
  k0sConfigSpec:
    args:
      - --enable-worker # so that each controller has a Node
      - --kubelet-extra-args=--volume-plugin-dir=/var/lib/k0s/volume-plugins
    k0s:
      apiVersion: k0s.k0sproject.io/v1beta1
      kind: ClusterConfig
      metadata: {name: k0s}
      spec:
        network:
          nodeLocalLoadBalancing: {enabled: true} # each node has to reach every controller, and the address leads to one
          controlPlaneLoadBalancing:
            enabled: true
            type: Keepalived
            keepalived:
              vrrpInstances:
                - virtualIPs: ["${CONTROL_PLANE_VIP}/${CONTROL_PLANE_PREFIX_LENGTH:=24}"]
                  virtualRouterID: ${VRRP_ROUTER_ID}
                  authPass: "${VRRP_PASSWORD}"
    k0sInstallDir: /opt/bin # /usr is read-only
    provisioner:
      type: ignition
      ignition:
        variant: flatcar
        version: 1.1.0
        additionalConfig: |
          variant: flatcar
          version: 1.1.0
          passwd:
            users:
              - {name: core, ssh_authorized_keys: ["${SSH_PUBLIC_KEY}"]}
          systemd:
            units:
              - {name: locksmithd.service, mask: true} # it would reboot nodes without a drain
              - name: k0s-bootstrap.service
                dropins:
                  - name: 10-once.conf
                    contents: |
                      [Unit]
                      Wants=network-online.target
                      ConditionPathExists=!/etc/k0s-bootstrapped
                      [Service]
                      ExecStartPost=/usr/bin/touch /etc/k0s-bootstrapped
