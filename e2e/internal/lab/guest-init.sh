# The system of a guest that boots from the network: it brings up the port that booted, runs Ignition, and
# prints the result. It follows init-start.sh.

# The kernel hands arguments that it does not know to init, as variables.
booted=$(echo "${BOOTIF#01-}" | tr - :)
for port in /sys/class/net/eth*; do
	if [ "$(cat "$port/address")" = "$booted" ]; then
		echo "guest: booted from ${port##*/}"
		take_lease "${port##*/}"
	fi
done

if run_ignition; then
	for file in /sysroot/etc/*; do
		[ -f "$file" ] && echo "guest: ${file#/sysroot} holds [$(cat "$file")]"
	done
fi
echo "guest: finished"
poweroff -f
