//go:build linux

package lab

import (
	_ "embed"
	"errors"
	"os/exec"
	"path/filepath"
	"sync"
)

//go:embed cloud-root.sh
var cloudRootScript string

// CloudImage returns the path of a disk image, compressed by zstd, of a small Debian with systemd and the real
// cloud-init, which reads only a CIDATA partition. It boots under BIOS and UEFI, and its root partition is its
// last. The first call on a machine takes minutes, and needs mmdebstrap, which Check does not ask for.
var CloudImage = sync.OnceValues(func() (string, error) {
	layout := []string{"root=LABEL=ROOT console=ttyS0 quiet", "ROOT:640"}
	folder, err := cached(versioned("cloud", cloudRootScript, layout, diskImageScript), func(folder, scratch string) error {
		if _, err := exec.LookPath("mmdebstrap"); err != nil {
			return errors.New("mmdebstrap is missing; install Debian's package of that name")
		}
		if _, err := shell(scratch, cloudRootScript); err != nil {
			return err
		}
		return writeDiskImage(folder, scratch, layout)
	})
	return filepath.Join(folder, diskImageName), err
})
