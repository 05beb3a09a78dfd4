#!/bin/busybox sh
# How the init of every lab system starts. The rest of it is appended.
/bin/busybox --install -s /bin
export PATH=/bin

# udhcpc calls this same file with each lease.
if [ "$1" = bound ]; then
	echo "${router:-}" >/run/router
	exec ip addr add "${ip:?}/${mask:?}" dev "${interface:?}"
elif [ $$ != 1 ]; then
	exit 0
fi

mkdir -p /proc /sys /dev /run /tmp /sysroot
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
for module in /modules/*.ko; do
	insmod "$module"
done

# The kernel argument client_id, in hex, replaces the identifier that udhcpc would share with iPXE.
take_lease() {
	ip link set "$1" up
	udhcpc -i "$1" -s /init -n -q -t 30 -T 1 ${client_id:+-x "0x3d:$client_id"} >/dev/null 2>&1
}

run_ignition() {
	# Debian's Ignition relabels files for SELinux, which this system does not have.
	mkdir -p /sysroot/etc/selinux/none/contexts/files
	echo SELINUXTYPE=none >/sysroot/etc/selinux/config
	printf '#!/bin/sh\nexec cat >/dev/null\n' >/bin/setfiles
	chmod +x /bin/setfiles
	for stage in fetch files; do
		if ! ignition -platform metal -root /sysroot -log-to-stdout -fetch-timeout 30s -stage $stage >/tmp/ignition.log 2>&1; then
			tail -n 5 /tmp/ignition.log
			return 1
		fi
	done
}
