# What a new sample is written from: each kind, with as many fields as go together. Hosts are under .invalid.
kind: Secret
name: registry
labels: {team: infra}
data: {user: robot, password: made-up-registry-password}
---
kind: Profile
name: ram
labels: {team: infra}
vars: {ntp: time.invalid, count: 3, ratio: 0.5, nested: {list: [a, true]}}
boot: {kernel: /assets/vmlinuz, initrd: [/assets/initrd.img], shim: /assets/shim.efi, args: [quiet]}
ignition: |
  variant: flatcar
  version: 1.0.0
  storage:
    files: [{path: /etc/from-ignition, contents: {inline: {{ secret "registry" "password" | quote }}}}]
templates: {motd: "rack {{ .Labels.rack }}"}
maxIgnitionVersion: 3.3.0
loader: snponly.efi
exposeSecrets: true
bootstrap: {commands: [echo bootstrap]}
system:
  hostname: "{{ .Name }}"
  sshKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g sample]
  files: [{path: /etc/encoded, mode: "0600", owner: "root:root", content: aGk=, encoding: base64}]
  units:
    - {name: a.service, enabled: true, content: "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n", dropIns: [{name: b.conf, content: "[Service]\nNice=1\n"}]}
    - {name: c.service, mask: true}
  commands: [echo system]
network: {dhcp: true}
---
kind: Profile
name: cloud
boot: {kernel: /assets/vmlinuz, initrd: [/assets/initrd.img], args: [console=ttyS0]}
verbatim: true
cloudInit:
  userData: "#cloud-config\nruncmd: [echo from-user-data]\n"
  vendorData: "#cloud-config\nruncmd: [echo from-vendor-data]\n"
  networkConfig: "version: 2\nethernets: {eth0: {dhcp4: true}}\n"
---
kind: Profile
name: scripted
script: "#!ipxe\nexit\n"
---
kind: Profile
name: vendor
os: {name: debian, channel: trixie, version: "20250803"}
install: {answers: "d-i time/zone string UTC\n", disk: {model: Spinner}}
---
kind: Profile
name: image
os: {name: flatcar}
install:
  image: /assets/system.raw
  sha256: d72373068ecd33e67519d8559d36c1764634965d3976a90f10fa758a0a96c82c
  disk: {smallest: true, minSize: 20GB}
  wipeOtherDisks: true
  beforeReboot: [echo first-edition]
  timeout: 2h
  tries: 2
system:
  files: [{path: /etc/registry, content: '{{ secret "registry" "password" }}'}]
  commands: [echo installed]
---
kind: Cluster
name: prod
labels: {team: infra}
distribution: kubeadm
version: v1.34.3
endpoint: prod.invalid:6443
preinstalled: true
tokenLifetime: 2h
network: {pods: [10.8.0.0/16], services: [10.9.0.0/16], domain: prod.local, cni: calico, mtu: 1400, encrypt: true, addressDetection: first-found, conntrackMaxPerCore: 0}
oidc: {issuerURL: "https://login.invalid", clientID: kubernetes, usernameClaim: email, groupsClaim: groups}
manifests: {tools: "apiVersion: v1\nkind: Namespace\nmetadata: {name: tools}\n"}
snippets: ["variant: flatcar\nversion: 1.0.0\nstorage: {files: [{path: /etc/from-cluster}]}\n"]
node: {labels: {site: one}, preCommands: [echo before], postCommands: [echo after]}
kubeadm:
  clusterConfiguration: {etcd: {local: {dataDir: /var/lib/etcd}}}
  initConfiguration: {nodeRegistration: {imagePullPolicy: Never}}
  joinConfiguration: {nodeRegistration: {imagePullPolicy: Never}}
---
kind: Cluster
name: edge
distribution: k0s
version: v1.30.2+k0s.0
endpoint: edge.invalid
vip: {address: 192.0.2.100/24, interface: eth0, routerID: 7}
preinstalled: true
k0s: {installDir: /opt/bin, args: [--debug], config: {spec: {telemetry: {enabled: false}}}}
---
kind: Pool
name: web
labels: {team: infra}
selector: use in (web)
prefer: [{selector: rack=r1, weight: 10}]
spreadBy: rack
replicas: 2
profile: image
vars: {recipe: first-recipe}
rollout: {maxUnavailable: 50%, maxSurge: 0, settleTime: 10s, readyTimeout: 20m}
---
kind: Pool
name: controllers
selector: use=controller
replicas: 1
profile: image
cluster: prod
role: controller
rollout: {drainTimeout: 5m}
node: {taints: ["dedicated=control:NoSchedule"]}
---
kind: Pool
name: workers
selector: use=worker
profile: image
cluster: prod
role: worker
---
kind: Machine
name: full
labels: {rack: r1, note: "any text, é"}
macs: ["52:54:00:aa:00:01", "52:54:00:aa:00:02", "52:54:00:aa:01:01"]
address: 192.0.2.21
profile: ram
vars: {count: 4}
system: {hostname: full-host}
network:
  dns: [192.0.2.53]
  search: [example.invalid]
  ports: [{mac: "52:54:00:aa:01:01", dhcp: true}]
  bonds: [{name: bond0, ports: ["52:54:00:aa:00:01", "52:54:00:aa:00:02"], mode: active-backup, addresses: [192.0.2.21/24], gateway: 192.0.2.1, mtu: "9000"}]
  vlans: [{id: "20", on: bond0, addresses: [198.51.100.21/24], routes: [{to: 203.0.113.0/24, via: 198.51.100.1}]}]
snippets: ["variant: flatcar\nversion: 1.0.0\nstorage: {files: [{path: /etc/from-snippet}]}\n"]
verbatim: true
loader: ipxe.efi
firmware: uefi
localBoot: exit
protected: true
bmc: {url: "redfish://full.invalid", username: admin, password: made-up-bmc-password, legacyTLS: true, skipMACCheck: true, fingerprint: "sha256:73cb3858a687a8494ca3323053016282f3dad39d42cf62ca4e79dda2aac7d9ac"}
---
kind: Machine
name: by-ca
macs: ["52:54:00:aa:00:20"]
disk: {path: /dev/sda}
bmc:
  url: redfish://by-ca.invalid
  username: admin
  passwordFrom: registry
  ca: |
    -----BEGIN CERTIFICATE-----
    MIIBeDCCAR+gAwIBAgIUci4+BoMHMjy5jBcffDTHLJP3YmcwCgYIKoZIzj0EAwIw
    ETEPMA0GA1UEAwwGc2FtcGxlMCAXDTI2MTIzMDA1MDAxMFoYDzIxMjYxMjA2MDUw
    MDEwWjARMQ8wDQYDVQQDDAZzYW1wbGUwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNC
    AAQkHQ/iE3JyxA76E5Wi10xpi6VK74kp49rMTvmTZz3S31FAC2yLTV46JOxnvpTh
    1jLMVXZDNsT2w8r1BzBGQKUao1MwUTAdBgNVHQ4EFgQUhGcg6B5rd38ETSJINoJn
    kUyCuFMwHwYDVR0jBBgwFoAUhGcg6B5rd38ETSJINoJnkUyCuFMwDwYDVR0TAQH/
    BAUwAwEB/zAKBggqhkjOPQQDAgNHADBEAiBxpQkluajez/PkiXg1+GI/pKHiReuZ
    Ntn9/IvlpMN/+QIgO+AgoUHjNS/kOFauA9VDs2oanXSnTuvdQ5osgLmnib8=
    -----END CERTIFICATE-----
---
- {kind: Machine, name: by-ipmi, macs: ["52:54:00:aa:00:21"], disk: {wwn: "0x5000c500a1b2c3d4"}, bmc: {url: "ipmi://by-ipmi.invalid:623", username: admin, password: made-up-ipmi, cipherSuite: 17}}
- {kind: Machine, name: insecure, macs: ["52:54:00:aa:00:22"], bmc: {url: "redfish://insecure.invalid", username: admin, password: made-up, insecure: true}}
- {kind: Machine, name: live, macs: ["52:54:00:aa:00:03"], profile: cloud}
- {kind: Machine, name: installed, macs: ["52:54:00:aa:00:04"], profile: image}
- {kind: Machine, name: installing, macs: ["52:54:00:aa:00:05"], profile: image, disk: {serial: S1}}
- {kind: Machine, name: failed, macs: ["52:54:00:aa:00:06"], profile: image}
- {kind: Machine, name: releasing, macs: ["52:54:00:aa:00:07"], profile: image}
- {kind: Machine, name: adopted, macs: ["52:54:00:aa:00:08"], profile: image}
- {kind: Machine, name: released, macs: ["52:54:00:aa:00:09"], profile: image}
- {kind: Machine, name: web1, macs: ["52:54:00:aa:00:10"], labels: {use: web, rack: r1}}
- {kind: Machine, name: web2, macs: ["52:54:00:aa:00:11"], labels: {use: web, rack: r2}}
- {kind: Machine, name: controller, macs: ["52:54:00:aa:00:12"], labels: {use: controller}, node: {name: first}}
- {kind: Machine, name: worker, macs: ["52:54:00:aa:00:13"], labels: {use: worker}}
- {kind: Machine, name: owned, macs: ["52:54:00:aa:00:14"], labels: {use: owner}}
