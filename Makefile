# The daemon's ports and the lab's network namespaces need root.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,$(shell command -v sudo))
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/firesteel-tools
IPMI_SIM := $(TOOLS)/openipmi/usr/bin/ipmi_sim
PROMTOOL := $(TOOLS)/prometheus/usr/bin/promtool
GRPCURL_VERSION := 1.9.3
GRPCURL := $(TOOLS)/grpcurl/bin/grpcurl
CLOUD_INIT := $(TOOLS)/cloud-init/bin/cloud-init
NMCLI := $(TOOLS)/network/bin/nmcli
ETCD_VERSION := 3.4.16
KUBERNETES_VERSION := 1.34.3
KUBE_APISERVER := $(TOOLS)/kubernetes/bin/kube-apiserver
OLD_KUBEADM_VERSION := 1.30.3
OLD_KUBEADM := $(TOOLS)/kubernetes/bin/kubeadm-1.30
# Debian keeps ip and dnsmasq outside an ordinary user's PATH. The pinned Kubernetes comes before the host's own.
export PATH := $(dir $(KUBE_APISERVER)):$(PATH):/usr/sbin:/sbin:$(dir $(IPMI_SIM)):$(dir $(PROMTOOL)):$(dir $(GRPCURL)):$(dir $(CLOUD_INIT)):$(dir $(NMCLI))
IN_LAB := $(AS_ROOT) env "PATH=$(PATH)" "CI=$(CI)"
VERSION := $(shell scripts/version)
GO_BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false
BUILD := $(GO_BUILD) -ldflags '-s -w -X github.com/firesteel/firesteel/internal/version.stamp=$(VERSION)'
BUILD_AGENT := GOOS=linux $(GO_BUILD) -ldflags '-s -w'
NFPM_VERSION := v2.48.0
NFPM := $(TOOLS)/nfpm-$(NFPM_VERSION)/nfpm

CONTROLLER_GEN_VERSION := v0.23.0
CONTROLLER_GEN := $(TOOLS)/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
# Its series must be in capi/config/metadata.yaml.
CAPI_VERSION := v0.1.0
CAPI_IMAGE := localhost/firesteel-capi:$(CAPI_VERSION)
CAPI_RELEASE := dist/infrastructure-firesteel/$(CAPI_VERSION)

LINT_VERSION := v2.15.0
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint
LAB_PACKAGES := ipxe ipxe-qemu qemu-system-x86 ovmf qemu-system-arm qemu-efi-aarch64 libdevmapper1.02.1 dnsmasq-base iproute2 busybox-static libblkid1 libpcre2-8-0 mmdebstrap
# What perfdhcp and Kea load. Their own packages are only unpacked.
LAB_PACKAGES += liblog4cplus-2.0.5 libmariadb3 libpq5
# To lose packets.
LAB_PACKAGES += nftables
# For the web page.
LAB_PACKAGES += chromium fonts-inter fonts-dejavu-core
DISK_PACKAGES := gdisk fdisk dosfstools mtools e2fsprogs btrfs-progs xz-utils bzip2 zstd
AGENT_PACKAGES := cpio kmod xz-utils zstd

.PHONY: fuzz promises capi-release capi-programs capi-more-programs build agents package package-amd64 package-arm64 generate agent-image test-long run install demo test lint test-unit test-lab bench lab-packages test-packages bench-packages

build:
	$(BUILD) -o bin/firesteel ./cmd/firesteel
	$(BUILD_AGENT) -o bin/firesteel-agent ./cmd/firesteel-agent

# What this writes is committed, so it is needed only after a .proto file or the provider's types change.
generate: $(CONTROLLER_GEN)
	go -C server/internal/matchbox/rpc/generate run .
	cd capi && $(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=config/crd

# The Cluster API provider's files, as a repository that clusterctl reads.
capi-release:
	mkdir -p $(CAPI_RELEASE)
	cp capi/config/metadata.yaml capi/templates/*.yaml $(CAPI_RELEASE)
	{ sed 's|CAPI_IMAGE|$(CAPI_IMAGE)|' capi/config/manager.yaml && echo --- && cat capi/config/rbac.yaml capi/config/crd/*.yaml; } >$(CAPI_RELEASE)/infrastructure-components.yaml

# For the lab. With go vet's flags, they share its compiled packages.
capi-programs: capi-release
	go -C capi build -o ../bin/capi/firesteel-capi ./cmd/firesteel-capi
	go -C capi build -o ../bin/capi/core sigs.k8s.io/cluster-api/core
	go -C capi build -o ../bin/capi/bootstrap sigs.k8s.io/cluster-api/bootstrap/kubeadm
capi-more-programs:
	go -C capi build -o ../bin/capi/controlplane sigs.k8s.io/cluster-api/controlplane/kubeadm
	go -C capi build -o ../bin/capi/clusterctl sigs.k8s.io/cluster-api/cmd/clusterctl

# For other machines or another daemon: make agent-image ARCH=arm64 DATA_DIR=/srv/firesteel
ARCH := amd64
DATA_DIR := /var/lib/firesteel
agent-image:
	REFRESH_LISTS=1 scripts/install-packages $(AGENT_PACKAGES)
	deploy/build-agent-image --arch $(ARCH) $(ARGS) bin/agent/$(ARCH)
	for file in agent/$(ARCH)/vmlinuz agent/$(ARCH)/initrd.img; do \
		$(AS_ROOT) install -D -m 0644 bin/$$file $(DATA_DIR)/assets/$$file.new && \
		$(AS_ROOT) mv $(DATA_DIR)/assets/$$file.new $(DATA_DIR)/assets/$$file || exit; \
	done

# More flags go in ARGS, as in: make run ARGS='--interface eth1'
run: build
	scripts/install-packages ipxe
	$(AS_ROOT) bin/firesteel serve $(addprefix --load ,$(wildcard examples/*.yaml)) $(ARGS)

install: build
	scripts/install-packages ipxe
	$(AS_ROOT) install -D -m 0755 bin/firesteel $(DESTDIR)/usr/local/bin/firesteel
	sed 's|/usr/bin/firesteel|/usr/local/bin/firesteel|' deploy/firesteel.service >bin/firesteel.service
	$(AS_ROOT) install -D -m 0644 bin/firesteel.service $(DESTDIR)/etc/systemd/system/firesteel.service
	test -e $(DESTDIR)/etc/firesteel/config.yaml || $(AS_ROOT) install -D -m 0644 deploy/config.yaml $(DESTDIR)/etc/firesteel/config.yaml
	mkdir -p bin/man && bin/firesteel man bin/man
	$(AS_ROOT) install -D -m 0644 -t $(DESTDIR)/usr/local/share/man/man1 bin/man/*

# A .deb and an .rpm for each architecture, in dist/.
MAINTAINER := firesteel maintainers <maintainers@firesteel.example>
package: package-amd64 package-arm64
package-amd64 package-arm64: package-%: build agents $(NFPM)
	GOOS=linux GOARCH=$* $(BUILD) -o bin/linux-$*/firesteel ./cmd/firesteel
	deploy/package/build $* '$(VERSION)' '$(MAINTAINER)' $(NFPM)

agents:
	for arch in amd64 arm64; do GOARCH=$$arch $(BUILD_AGENT) -o bin/linux-$$arch/firesteel-agent ./cmd/firesteel-agent || exit; done

# One benchmark: make bench ARGS=leases
bench: bench-packages
demo bench: build lab-packages
	go build -o bin/$@ ./e2e/$@
	@$(IN_LAB) bin/$@ bin/firesteel $(ARGS)

# Ten minutes for each target. Others: make fuzz ARGS='-t 1m dhcp'
fuzz:
	scripts/fuzz $(ARGS)

# Records new exported names, routes, fields and flags, which are then promised.
promises:
	go test ./compat ./cmd/firesteel -run Promise -record

test: lint test-unit test-lab

lint: $(LINT) test-packages
	go vet ./...
	$(LINT) run ./...
	cd server/internal/matchbox/rpc/generate && go vet ./... && $(LINT) run ./...
	cd capi && go vet ./... && $(LINT) run ./...

# Many tests wait for a real program, so three packages at a time fill two cores.
test-unit: test-packages
	go test -race -p 3 $$(go list ./... | grep -v '/e2e$$')
	go -C capi test ./...

test-lab: WHICH := -test.timeout 40m -test.skip ^TestLong
test-long: WHICH := -test.timeout 120m -test.run ^TestLong
test-long: package-arm64 capi-more-programs
test-lab test-long: package-amd64 capi-programs lab-packages test-packages
	go test -c -o bin/e2e.test ./e2e
	@cd e2e && $(IN_LAB) FIRESTEEL_PROGRAM=../bin/firesteel FIRESTEEL_AGENT=../bin/firesteel-agent FIRESTEEL_AGENT_ARM64=../bin/linux-arm64/firesteel-agent \
		FIRESTEEL_CAPI_PROGRAMS=../bin/capi "FIRESTEEL_CAPI_RELEASE=$(CURDIR)/$(CAPI_RELEASE)" \
		"FIRESTEEL_CAPI_SOURCE=$$(go -C ../capi list -m -f '{{.Dir}}' sigs.k8s.io/cluster-api)" \
		../bin/e2e.test -test.v $(WHICH) $(ARGS)

bench-packages:
	scripts/install-packages wrk libwrap0

lab-packages: $(IPMI_SIM)
	REFRESH_LISTS=1 scripts/install-packages $(LAB_PACKAGES) $(AGENT_PACKAGES) $(DISK_PACKAGES) curl file lintian rpm

# The race detector needs a C compiler. curl is a second TFTP client, systemd checks the units,
# and the rest are the gRPC, OpenPGP and Redfish clients, the validators and the disk tools that the tests are held against.
test-packages: $(IPMI_SIM) $(PROMTOOL) $(GRPCURL) $(CLOUD_INIT) $(NMCLI) $(KUBE_APISERVER) $(OLD_KUBEADM)
	scripts/install-packages gcc libc6-dev curl wget systemd gnupg redfishtool shellcheck xorriso busybox-static iproute2 $(DISK_PACKAGES)

# Its package is only unpacked, since installing it would start a service. Without apt, the tests that need it skip.
$(IPMI_SIM):
	REFRESH_LISTS=1 scripts/install-packages libopenipmi0 libpopt0
	-mkdir -p $(TOOLS)/openipmi && cd $(TOOLS)/openipmi && apt-get download -q openipmi && dpkg-deb -x openipmi_*.deb . && rm openipmi_*.deb

# Likewise.
$(PROMTOOL):
	REFRESH_LISTS=1 scripts/install-packages
	-mkdir -p $(TOOLS)/prometheus && cd $(TOOLS)/prometheus && apt-get download -q prometheus && dpkg-deb -x prometheus_*.deb . && rm prometheus_*.deb

# Debian has no package of it.
$(GRPCURL):
	if command -v micromamba >/dev/null; then \
		micromamba create -y -p $(TOOLS)/grpcurl -c conda-forge grpcurl=$(GRPCURL_VERSION); \
	else \
		CGO_ENABLED=0 GOBIN=$(@D) go install github.com/fullstorydev/grpcurl/cmd/grpcurl@v$(GRPCURL_VERSION); \
	fi

# Without micromamba, the tests that need these skip, or under CI fail.
$(KUBE_APISERVER):
	if command -v micromamba >/dev/null; then \
		micromamba create -y -p $(TOOLS)/kubernetes -c conda-forge etcd=$(ETCD_VERSION) \
			$(foreach part,server node client,kubernetes-$(part)=$(KUBERNETES_VERSION)); \
	fi

# The last kubeadm whose configuration is v1beta3.
$(OLD_KUBEADM): | $(KUBE_APISERVER)
	if command -v micromamba >/dev/null; then \
		micromamba create -y -p $(TOOLS)/kubeadm-1.30 -c conda-forge kubernetes-node=$(OLD_KUBEADM_VERSION) && \
		ln -sf ../../kubeadm-1.30/bin/kubeadm $@; \
	fi

$(CLOUD_INIT):
	-scripts/unpack-cloud-init $(TOOLS)/cloud-init

$(NMCLI):
	-scripts/unpack-network-tools $(TOOLS)/network

$(LINT):
	CGO_ENABLED=0 GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(NFPM):
	CGO_ENABLED=0 GOBIN=$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

$(CONTROLLER_GEN):
	CGO_ENABLED=0 GOBIN=$(@D) go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)
