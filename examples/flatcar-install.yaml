# Installs Flatcar Container Linux on a machine's disk. Nothing is erased until `firesteel provision example-3`.
#
# It needs the agent (`make agent-image`), and flatcar_production_image.bin.bz2 from
# https://stable.release.flatcar-linux.net/amd64-usr/current/ in assets/flatcar/ in the data folder.
kind: Profile
name: example-flatcar-install
vars:
  sshKeys: []   # as in ["ssh-ed25519 AAAA... you@example.test"]
install:
  image: /assets/flatcar/flatcar_production_image.bin.bz2
  disk: {smallest: true, minSize: 10GB}
ignition: |
  variant: flatcar
  version: 1.0.0
  passwd:
    users:
      - name: core
        ssh_authorized_keys: {{ .Vars.sshKeys | toJson }}
  storage:
    files:
      - path: /etc/hostname
        overwrite: true
        contents:
          inline: {{ .Name | quote }}
---
kind: Machine
name: example-3
macs: ["52:54:00:aa:02:01"]
labels: {rack: r3}
profile: example-flatcar-install
# Without a BMC, `provision` tells you to boot the machine from the network yourself.
# bmc: {url: "ipmi://192.0.2.50", username: admin, password: example}
