# The one description of the .deb and the .rpm. The script beside it fills $STAGE, and runs nfpm.
name: firesteel
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
priority: optional
maintainer: ${MAINTAINER}
homepage: https://github.com/firesteel/firesteel
license: Apache-2.0
description: |-
  PXE provisioning server for bare metal
  One daemon takes a machine from powered off to running its own configured
  system. It answers PXE beside the site's DHCP server, serves iPXE, kernels,
  Ignition and cloud-init, and drives power through IPMI or Redfish. It answers
  no machine until one is applied.
umask: 0o022

overrides:
  deb:
    depends: [ipxe, ca-certificates]
    recommends: [cpio, kmod, xz-utils, zstd] # for firesteel-agent-image
    scripts:
      preinstall: deploy/package/deb/preinst
      postinstall: deploy/package/deb/postinst
      preremove: deploy/package/deb/prerm
      postremove: deploy/package/deb/postrm
  rpm:
    depends: [ipxe-bootimgs-x86, ca-certificates]
    recommends: [ipxe-bootimgs-aarch64]
    scripts:
      postinstall: deploy/package/rpm/post
      preremove: deploy/package/rpm/preun
      postremove: deploy/package/rpm/postun

rpm:
  buildhost: localhost

# No package owns /var/lib/firesteel, so none removes it. systemd makes it at the first start.
# This list comes last, since the script appends the RPM's documents to it.
contents:
  - {src: "${STAGE}/bin/*", dst: /usr/bin/, expand: true}
  - {src: "${STAGE}/share", dst: /usr/share/firesteel, type: tree, expand: true}
  - {src: ../share/firesteel/build-agent-image, dst: /usr/bin/firesteel-agent-image, type: symlink}
  - {src: deploy/firesteel.service, dst: /usr/lib/systemd/system/firesteel.service, file_info: {mode: 0o644}}
  - {dst: /etc/firesteel, type: dir}
  - {src: deploy/config.yaml, dst: /etc/firesteel/config.yaml, type: config|noreplace, file_info: {mode: 0o644}}
  - {src: "${STAGE}/doc", dst: /usr/share/doc/firesteel, type: tree, expand: true, packager: deb}
  - {src: "${STAGE}/man/*", dst: /usr/share/man/man1/, expand: true}
  - {src: "${STAGE}/completion.bash", dst: /usr/share/bash-completion/completions/firesteel, expand: true}
  - {src: "${STAGE}/completion.fish", dst: /usr/share/fish/vendor_completions.d/firesteel.fish, expand: true}
  - {src: "${STAGE}/completion.zsh", dst: /usr/share/zsh/vendor-completions/_firesteel, expand: true, packager: deb}
  - {src: "${STAGE}/completion.zsh", dst: /usr/share/zsh/site-functions/_firesteel, expand: true, packager: rpm}
  - {src: deploy/package/deb/lintian-overrides, dst: /usr/share/lintian/overrides/firesteel, file_info: {mode: 0o644}, packager: deb}
  - {src: LICENSE, dst: /usr/share/licenses/firesteel/LICENSE, type: license, file_info: {mode: 0o644}, packager: rpm}
