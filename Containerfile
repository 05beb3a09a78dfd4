# The Debian package, installed in a small Debian. docs/install.md says how to run it.
ARG GO_IMAGE=docker.io/library/golang:1.26-bookworm
ARG BASE_IMAGE=docker.io/library/debian:bookworm-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
ARG VERSION
RUN make "package-$(dpkg --print-architecture)" ${VERSION:+VERSION=$VERSION}

FROM ${BASE_IMAGE}
# Docker gives a user who is not root no capabilities, so the program's file has the unit's two.
RUN --mount=type=bind,from=build,source=/src/dist,target=/mnt \
	apt-get update && \
	apt-get install -y --no-install-recommends /mnt/firesteel_*.deb libcap2-bin cpio kmod xz-utils zstd && \
	rm -rf /var/lib/apt/lists/* && \
	setcap cap_net_bind_service,cap_net_raw=ep /usr/bin/firesteel && \
	useradd --system --uid 967 --user-group --home-dir /var/lib/firesteel firesteel && \
	install -d -o firesteel -g firesteel -m 0750 /var/lib/firesteel
USER 967
ENV FIRESTEEL_DATA_DIR=/var/lib/firesteel FIRESTEEL_CONFIG=/etc/firesteel/config.yaml
VOLUME /var/lib/firesteel
ENTRYPOINT ["firesteel"]
CMD ["serve"]
