# Installs a small Debian with cloud-init into ROOT, from this machine's own mirror and of its own release.
# It leaves the kernel and the initrd beside it, as vmlinuz and initrd.img.
. /etc/os-release
# shellcheck disable=SC2016 # apt expands these
apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' 'Identifier: Packages' 'Component: main' | sort -u >sources.list

put() { mkdir -p "settings/${1%/*}" && cat >"settings/$1"; }
put etc/fstab <<<'LABEL=ROOT / ext4 defaults 0 0'
put etc/initramfs-tools/conf.d/lab <<<'MODULES=list'
put usr/share/initramfs-tools/modules.d/lab <<<$'virtio_pci\nvirtio_blk\next4'
put etc/systemd/network/99-dhcp.network <<<$'[Match]\nType=ether\n[Network]\nDHCP=ipv4'
put etc/cloud/cloud.cfg.d/99-lab.cfg <<'END'
# No other source, so that it asks no metadata address.
datasource_list: [NoCloud]
# Under emulation an RSA key and a locale each take long to make.
ssh_genkeytypes: [ed25519]
locale: C.UTF-8
END

# In its own namespaces, so that its mounts vanish however it ends.
mmdebstrap --quiet --mode=unshare --variant=apt \
	--include=linux-image-cloud-amd64,systemd-sysv,udev,dbus,iproute2,cloud-init,cloud-guest-utils,e2fsprogs,sudo,openssh-server,zstd \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	--dpkgopt=force-unsafe-io --essential-hook='sync-in settings /' \
	--customize-hook='chroot "$1" systemctl enable systemd-networkd' \
	"$VERSION_CODENAME" ROOT - <sources.list

# Nothing of the machine that built it may stay.
rm -f ROOT/etc/ssh/ssh_host_* ROOT/etc/resolv.conf ROOT/var/lib/dbus/machine-id
echo localhost >ROOT/etc/hostname
: >ROOT/etc/machine-id
mv ROOT/boot/vmlinuz-* vmlinuz
mv ROOT/boot/initrd.img-* initrd.img
