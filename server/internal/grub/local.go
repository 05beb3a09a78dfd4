package grub

import "github.com/firesteel/firesteel/api"

// findLoader sets $loader and $disk to the first loader on a local disk, and $several if another partition has
// one too. A system's own shim comes before the removable path, where a fallback would rewrite the boot order.
const findLoader = `set cpu=x64
if [ "${grub_cpu}" = arm64 ]; then set cpu=aa64; fi
set loader=
set several=
for partition in (hd*,*); do
	if [ -d "${partition}/EFI" ]; then
		for file in ${partition}/EFI/*/shim${cpu}.efi ${partition}/EFI/BOOT/BOOT${cpu}.EFI ${partition}/EFI/*/grub${cpu}.efi; do
			if [ -f "${file}" ]; then
				if [ -n "${loader}" ]; then set several=yes; else set loader="${file}"; set disk="${partition}"; fi
				break
			fi
		done
	fi
done
`

const startLoader = `if [ "${grub_platform}" = efi -a -n "${loader}" ]; then
	set root="${disk}"
	if chainloader "${loader}"; then boot; fi
fi
exit 1
`

// LocalConfig sends a machine to its own disk. Debian's GRUB returns a success whatever it is told, after which
// EDK II stops at its menu; so by default it starts the disk's loader itself. Among several it does not guess,
// since one may be an earlier system's.
func LocalConfig(way api.LocalBoot) string {
	const start = "echo 'firesteel: booting from the local disk'\n"
	switch way {
	case api.LocalExit:
		return start + "exit 1\n"
	case api.LocalExitOK:
		return start + "exit\n"
	case api.LocalSANBoot:
		return start + findLoader + startLoader
	}
	return start + findLoader + `if [ -n "${several}" ]; then
	echo 'firesteel: several disks have a loader, so the firmware chooses'
	set loader=
fi
` + startLoader
}
