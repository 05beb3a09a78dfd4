# The system on the lab's disk image. It stands in for Flatcar, and for its systemd. It follows init-start.sh.
echo "system: booted from disk"

mkdir -p /etc/acpi/PWRF /var/run /var/log /oem /usr/bin /usr/lib/ignition
printf '#!/bin/sh\necho "system: powering off"\nsync\npoweroff -f\n' >/etc/acpi/PWRF/00000080
chmod +x /etc/acpi/PWRF/00000080
acpid
ln -s /bin/* /usr/bin/

# run_unit runs a unit's ExecStart= line. xargs splits it much as systemd does, with no shell.
run_unit() {
	until sed -n 's/^ExecStart=//p' "$1" | xargs -r env; do
		grep -q '^Restart=\(on-failure\|always\)' "$1" || return
		sleep 2
	done
}

apply_config() {
	mount -t ext4 -o ro "$(findfs LABEL=OEM)" /oem
	cp /oem/config.ign /usr/lib/ignition/user.ign || echo "system: no config"
	umount /oem
	# For a file whose owner is given by name.
	mkdir -p /sysroot/etc
	echo root:x:0:0::/root:/bin/sh >/sysroot/etc/passwd
	echo root:x:0: >/sysroot/etc/group
	run_ignition || echo "system: Ignition failed"
}

start() {
	mount -t ext4 "$(findfs LABEL=ROOT)" /sysroot || return
	take_lease eth0 || echo "system: no lease"
	boots=$(($(cat /sysroot/boots 2>/dev/null) + 1))
	[ $boots = 1 ] && apply_config
	echo $boots >/sysroot/boots
	sync # before each line that a test may answer by cutting the power
	echo "system: hostname is [$(cat /sysroot/etc/hostname 2>/dev/null)]"
	echo "system: boot number $boots"
	if [ $boots = 1 ]; then
		# Ignition enables units by a preset.
		sed -n 's/^enable //p' /sysroot/etc/systemd/system-preset/*.preset 2>/dev/null | while read -r unit; do
			run_unit "/sysroot/etc/systemd/system/$unit" || echo "system: $unit failed"
		done
	fi
	sync
	echo "system: ready"
}

start &
while true; do
	read -r line && echo "system: heard [$line]"
done
