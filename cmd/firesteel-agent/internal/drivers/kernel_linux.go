package drivers

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ForThisKernel returns a Loader that acts on the running kernel.
func ForThisKernel(console *log.Logger) (*Loader, error) {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return nil, err
	}
	folder := filepath.Join("/lib/modules", unix.ByteSliceToString(name.Release[:]))
	return New(os.DirFS("/sys"), os.DirFS(folder), func(file, parameters string) error {
		module, err := os.Open(filepath.Join(folder, file))
		if err != nil {
			return err
		}
		defer module.Close()
		err = unix.FinitModule(int(module.Fd()), parameters, 0)
		if errors.Is(err, unix.EEXIST) || errors.Is(err, unix.ENODEV) {
			return nil // the kernel fetched it by itself, or it is for other hardware
		}
		return err
	}, console)
}
