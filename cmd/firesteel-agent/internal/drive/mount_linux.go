package drive

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func (d *device) Mount(extent Extent, fileSystem string, edit func(*os.Root) error) (err error) {
	loop, err := d.attachLoop(extent)
	if err != nil {
		return fmt.Errorf("cannot set up a loop device: %w", err)
	}
	defer loop.Close()
	folder, err := os.MkdirTemp("", "firesteel-")
	if err != nil {
		return err
	}
	defer os.Remove(folder)
	if err := unix.Mount(loop.Name(), folder, fileSystem, unix.MS_NODEV|unix.MS_NOEXEC|unix.MS_NOSUID, ""); err != nil {
		return fmt.Errorf("cannot mount it as %s: %w; it is damaged, or newer than the agent's kernel", fileSystem, err)
	}
	defer func() { err = errors.Join(err, os.NewSyscallError("unmount", unix.Unmount(folder, 0)), loop.Sync()) }()
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := edit(root); err != nil {
		return err
	}
	// Unmounting writes everything too, but reports no error.
	top, err := root.Open(".")
	if err != nil {
		return err
	}
	defer top.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(top.Fd())))
}

// attachLoop returns a block device for extent, which goes away once it is closed.
func (d *device) attachLoop(extent Extent) (*os.File, error) {
	control, err := os.OpenFile("/dev/loop-control", os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer control.Close()
	config := unix.LoopConfig{Fd: uint32(d.fd()), Info: unix.LoopInfo64{
		Offset: uint64(extent.Start), Sizelimit: uint64(extent.Size), Flags: unix.LO_FLAGS_AUTOCLEAR,
	}}
	for try := 1; ; try++ {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, err
		}
		loop, err := os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		if err = unix.IoctlLoopConfigure(int(loop.Fd()), &config); err == nil {
			return loop, nil
		}
		loop.Close()
		if !errors.Is(err, unix.EBUSY) || try == 10 { // another program may have taken it first
			return nil, err
		}
	}
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func (d *device) Unmount() error {
	defer unix.Sync() // for what is still held, such as by a process that a command left behind
	folders, err := d.partitionFolders()
	if err != nil {
		return err
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return err
	}
	for _, line := range slices.Backward(strings.Split(string(mounts), "\n")) {
		source, rest, _ := strings.Cut(line, " ")
		target, _, _ := strings.Cut(rest, " ")
		if slices.ContainsFunc(folders, func(folder string) bool { return source == "/dev/"+filepath.Base(folder) }) {
			// Detaching takes along what is mounted inside, such as a chroot's /proc.
			if err := unix.Unmount(mountEscapes.Replace(target), unix.MNT_DETACH); err != nil {
				return fmt.Errorf("cannot unmount %s: %w", target, err)
			}
		}
	}
	return nil
}
