# The system of a guest that boots from the network: it brings up the port that booted, runs Ignition, and
# prints the result. It follows init-start.sh.

# The kernel hands arguments that it does not know to init, as variables.
booted=$(echo "${BOOTIF#01-}" | tr - :)
for port in /sys/class/net/eth*; do
	if [ "$(cat "$port/address")" = "$booted" ]; then
		echo "guest: booted from ${port##*/}"
		take_lease "${port##*/}"
		read -r router _ </run/router && [ -n "$router" ] && ip route add default via "$router"
		echo "guest: has $(ip -4 -o addr show "${port##*/}" | awk '{ print $4 }')"
	fi
done

# As on Flatcar, the user core is there already.
mkdir -p /sysroot/etc /sysroot/home/core
chown 500:500 /sysroot/home/core
printf 'root:x:0:0::/root:/bin/sh\ncore:x:500:500::/home/core:/bin/sh\n' >/sysroot/etc/passwd
printf 'root:x:0:\ncore:x:500:\n' >/sysroot/etc/group
# Ignition runs these for a user and for a disabled unit, even with nothing to change.
printf '#!/bin/sh\n' | tee /bin/usermod >/bin/systemctl
chmod +x /bin/usermod /bin/systemctl

if run_ignition; then
	cd /sysroot || exit
	rm -r etc/passwd etc/group etc/selinux
	find . -type f | while read -r file; do
		echo "guest: ${file#.} is $(stat -c '%a %u:%g' "$file") $(md5sum <"$file")"
		echo "guest: ${file#.} holds [$(head -c 500 "$file")]"
	done
	find . -type l | while read -r link; do
		echo "guest: ${link#.} leads to $(readlink "$link")"
	done
fi
echo "guest: finished"
poweroff -f
