//go:build linux

package lab

import (
	_ "embed"
	"path/filepath"
	"strings"
	"sync"
)

var (
	//go:embed system-init.sh
	systemInit string
	//go:embed disk-image.sh
	diskImageScript string
)

const diskImageName = "disk.raw.zst"

// SystemImage returns the path of a small disk image, compressed by zstd, that boots under BIOS and UEFI. At
// its first boot it runs Ignition on /config.ign of its OEM partition. system-init.sh has what it prints.
var SystemImage = sync.OnceValues(func() (string, error) {
	system := tinyLinux{
		kernel:   "linux-image-cloud-amd64", // it starts faster than the one for real hardware
		modules:  strings.Fields(networkModules + " virtio_blk crc16 crc32c_generic mbcache jbd2 ext4 evdev button"),
		programs: []string{"busybox", "curl"},
		init:     initStart + systemInit,
	}
	layout := []string{"console=ttyS0 quiet", "OEM:8", "ROOT:8"}
	folder, err := cached(versioned("system", system, layout, diskImageScript), func(folder, scratch string) error {
		if err := system.assemble(scratch, scratch); err != nil {
			return err
		}
		return writeDiskImage(folder, scratch, layout)
	})
	return filepath.Join(folder, diskImageName), err
})

// writeDiskImage runs disk-image.sh in scratch. The layout is the kernel's arguments, and then the partitions.
func writeDiskImage(folder, scratch string, layout []string) error {
	if err := unpack(scratch, "syslinux", "syslinux-common", "systemd-boot-efi"); err != nil {
		return err
	}
	_, err := shell(scratch, diskImageScript, append([]string{filepath.Join(folder, diskImageName)}, layout...)...)
	return err
}
