# kubeadm on Flatcar, with kube-vip. Cluster API needs EXP_KUBEADM_BOOTSTRAP_FORMAT_IGNITION=true for this.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods: {cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]}
    services: {cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FiresteelCluster, name: "${CLUSTER_NAME}"}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: "${CLUSTER_NAME}-control-plane"}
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
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: "${CLUSTER_NAME}-workers"}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FiresteelMachineTemplate, name: "${CLUSTER_NAME}-workers"}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            - {name: provider-id, value: PROVIDER_ID}
            - {name: volume-plugin-dir, value: /var/lib/kubelet/volume-plugins} # the default is under /usr, which is read-only
      format: ignition
      users:
        - {name: core, sshAuthorizedKeys: ["${SSH_PUBLIC_KEY}"]}
      ignition:
        containerLinuxConfig:
          strict: true
          additionalConfig: |
            storage:
              files:
                - path: /etc/extensions/kubernetes.raw
                  filesystem: root
                  mode: 0644
                  contents:
                    remote:
                      url: ${FLATCAR_EXTENSIONS_URL:=https://extensions.flatcar.org/extensions}/kubernetes-${KUBERNETES_VERSION}-${FLATCAR_ARCH:=x86-64}.raw
                      verification:
                        hash: {function: sha512, sum: "${KUBERNETES_EXTENSION_SHA512}"}
            systemd:
              units:
                - {name: locksmithd.service, mask: true} # it would reboot nodes without a drain
                - name: kubeadm.service
                  dropins:
                    - name: 10-wait.conf
                      contents: |
                        [Unit]
                        Wants=network-online.target containerd.service
                        After=network-online.target containerd.service
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: "${KUBERNETES_VERSION}"
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FiresteelMachineTemplate, name: "${CLUSTER_NAME}-control-plane"}
  kubeadmConfigSpec:
    clusterConfiguration:
      controllerManager:
        extraArgs:
          - {name: flex-volume-plugin-dir, value: /var/lib/kubelet/volume-plugins}
    initConfiguration:
      nodeRegistration:
        kubeletExtraArgs:
          - {name: provider-id, value: PROVIDER_ID}
          - {name: volume-plugin-dir, value: /var/lib/kubelet/volume-plugins} # the default is under /usr, which is read-only
    joinConfiguration:
      nodeRegistration:
        kubeletExtraArgs:
          - {name: provider-id, value: PROVIDER_ID}
          - {name: volume-plugin-dir, value: /var/lib/kubelet/volume-plugins} # the default is under /usr, which is read-only
    format: ignition
    users:
      - {name: core, sshAuthorizedKeys: ["${SSH_PUBLIC_KEY}"]}
    ignition:
      containerLinuxConfig:
        strict: true
        additionalConfig: |
          storage:
            files:
              - path: /etc/extensions/kubernetes.raw
                filesystem: root
                mode: 0644
                contents:
                  remote:
                    url: ${FLATCAR_EXTENSIONS_URL:=https://extensions.flatcar.org/extensions}/kubernetes-${KUBERNETES_VERSION}-${FLATCAR_ARCH:=x86-64}.raw
                    verification:
                      hash: {function: sha512, sum: "${KUBERNETES_EXTENSION_SHA512}"}
          systemd:
            units:
              - {name: locksmithd.service, mask: true} # it would reboot nodes without a drain
              - name: kubeadm.service
                dropins:
                  - name: 10-wait.conf
                    contents: |
                      [Unit]
                      Wants=network-online.target containerd.service
                      After=network-online.target containerd.service
    # init talks to the address, and admin.conf has no rights until it is done. A later node starts kube-vip once it has joined.
    preKubeadmCommands:
      - mkdir -p /etc/kubernetes/manifests
      - "if grep -q '^kind: InitConfiguration' /etc/kubeadm.yml; then sed 's|{path: /etc/kubernetes/admin|{path: /etc/kubernetes/super-admin|' /etc/kube-vip/pod.yaml >/etc/kubernetes/manifests/kube-vip.yaml; fi"
    postKubeadmCommands:
      - cp /etc/kube-vip/pod.yaml /etc/kubernetes/manifests/kube-vip.yaml
    files:
      - {path: /etc/kube-vip/hosts, permissions: "0644", content: "127.0.0.1 localhost kubernetes\n"}
      - path: /etc/kube-vip/pod.yaml
        permissions: "0644"
        content: |
          apiVersion: v1
          kind: Pod
          metadata: {name: kube-vip, namespace: kube-system}
          spec:
            hostNetwork: true
            priorityClassName: system-node-critical
            containers:
              - name: kube-vip
                image: ghcr.io/kube-vip/kube-vip:v1.0.4
                args: [manager, --prometheusHTTPServer=]
                env:
                  - {name: address, value: "${CONTROL_PLANE_VIP}"}
                  - {name: port, value: "6443"}
                  - {name: vip_subnet, value: "32"}
                  - {name: vip_arp, value: "true"}
                  - {name: cp_enable, value: "true"}
                  - {name: cp_namespace, value: kube-system}
                  - {name: vip_leaderelection, value: "true"}
                  - {name: vip_leaseduration, value: "15"}
                  - {name: vip_renewdeadline, value: "10"}
                  - {name: vip_retryperiod, value: "2"}
                securityContext:
                  capabilities: {drop: [ALL], add: [NET_ADMIN, NET_RAW]}
                volumeMounts:
                  - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf, readOnly: true}
                  - {name: hosts, mountPath: /etc/hosts, readOnly: true}
            volumes:
              - {name: kubeconfig, hostPath: {path: /etc/kubernetes/admin.conf, type: File}}
              - {name: hosts, hostPath: {path: /etc/kube-vip/hosts, type: File}}
