//go:build linux

package lab

import (
	"os"
	"path/filepath"
	"sync"
)

// The installer's arm64 loaders come in a package for any architecture. Its GRUB looks in another folder than x86's.
// The signed GRUB has no HTTP, so http/ gets one that does.
const loadersScript = `
	out=$1 installer=$(echo usr/lib/debian-installer/images/*/arm64/text/debian-installer/arm64)
	mkdir "$out"/{debian,http,disk}
	cp usr/lib/shim/shimx64.efi.signed "$out/debian/shimx64.efi"
	cp usr/lib/grub/x86_64-efi-signed/grubnetx64.efi.signed "$out/debian/grubx64.efi"
	cp usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed "$out/disk/grubx64.efi"
	cp "$installer/bootnetaa64.efi" "$out/debian/shimaa64.efi"
	cp "$installer/grubaa64.efi" "$out/debian/"
	usr/bin/grub-mkimage -d usr/lib/grub/x86_64-efi -O x86_64-efi -p /grub -o "$out/http/grubx64.efi" \
		efinet http tftp normal configfile linux linuxefi test echo sleep regexp chain part_gpt fat minicmd`

var debianLoaders = sync.OnceValues(func() (string, error) {
	return cached(versioned("loaders", loadersScript), func(folder, scratch string) error {
		err := unpack(scratch, "shim-signed", "grub-efi-amd64-signed", "grub-common", "grub-efi-amd64-bin", "debian-installer-12-netboot-arm64")
		if err == nil {
			_, err = shell(scratch, loadersScript, folder)
		}
		return err
	})
})

// AddLoaders puts Debian's signed shim and GRUB for both architectures in loaders/debian/, its GRUB for disks in
// disk/, and an unsigned GRUB that has HTTP in http/.
func (d *Daemon) AddLoaders() error {
	loaders, err := debianLoaders()
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(d.DataDir, "loaders"), os.DirFS(loaders))
}

const signedDiskScript = `
	disk=$1 loaders=$2 guest=$3 name=$4
	mkdir -p "$disk.d/EFI/debian" && cd "$disk.d"
	cp "$loaders/debian/shimx64.efi" "$loaders/disk/grubx64.efi" EFI/debian/
	cp "$guest"/{vmlinuz,initrd.img} .
	printf 'echo disk: %s\nlinux /vmlinuz console=ttyS0\ninitrd /initrd.img\nboot\n' "$name" >EFI/debian/grub.cfg
	sgdisk --new 1:1M:+60M --typecode 1:ef00 "$disk"
	mkfs.fat --offset 2048 "$disk" $((60 * 1024))
	mcopy -s -i "$disk@@1M" ./* ::`

// NewSignedDisk makes a disk that boots the lab's guest under Secure Boot, as Debian's installer leaves one: with
// nothing at the removable path. Its GRUB prints "disk: " and serial.
func (l *Lab) NewSignedDisk(serial string) (Disk, error) {
	loaders, err := debianLoaders()
	if err != nil {
		return Disk{}, err
	}
	guest, err := GuestImage()
	if err != nil {
		return Disk{}, err
	}
	disk, err := l.NewDisk(serial, 64<<20)
	if err == nil {
		_, err = shell(l.Dir, signedDiskScript, disk.Path, loaders, guest, serial)
	}
	return disk, err
}
