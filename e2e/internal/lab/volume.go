//go:build linux

package lab

import (
	"fmt"
	"os/exec"

	"golang.org/x/sys/unix"
)

// OwnDisk puts the data folder, which must be empty, on a small ext4 of its own. Only the daemon's host sees it, and it
// goes with that.
func (d *Daemon) OwnDisk() error {
	err := d.host.Do(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return err
		}
		return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	})
	if err != nil {
		return fmt.Errorf("cannot make a mount namespace: %w", err)
	}
	return d.Shell(fmt.Sprintf(`mkfs.ext4 -q -m 0 -E root_owner=%d:%[1]d ../disk 32M && mount -o loop ../disk "$PWD"`, nobody))
}

// Shell runs script as root in the data folder, on the daemon's host.
func (d *Daemon) Shell(script string) error {
	command := exec.Command("sh", "-ec", script)
	command.Dir = d.DataDir
	if output, err := d.host.Run(command); err != nil {
		return fmt.Errorf("%s: %w: %s", script, err, output)
	}
	return nil
}
