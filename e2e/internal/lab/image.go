//go:build linux

package lab

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

var (
	//go:embed init-start.sh
	initStart string
	//go:embed guest-init.sh
	guestInit string
)

// tinyLinux is a kernel of Debian's, and an initrd with busybox and Debian's Ignition client.
type tinyLinux struct {
	kernel   string   // the package that depends on the current one
	modules  []string // in the order that they must be loaded; a kernel may have some built in
	programs []string // of this machine
	init     string
}

const networkModules = "virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci failover net_failover virtio_net"

// GuestImage returns a folder with Debian's kernel, as vmlinuz, and with an initrd.img that runs Debian's
// Ignition client. It is put together once, and kept in the user's cache folder.
var GuestImage = sync.OnceValues(func() (string, error) {
	guest := tinyLinux{kernel: "linux-image-amd64", modules: strings.Fields(networkModules), programs: []string{"busybox"}, init: initStart + guestInit}
	return cached(versioned("guest", guest), guest.assemble)
})

// versioned is a name for the cache that changes with the recipe.
func versioned(name string, recipe ...any) string {
	return fmt.Sprintf("%s-%.6x", name, sha256.Sum256(fmt.Append(nil, recipe...)))
}

// Nginx returns the path of Debian's nginx. Installing its package would start a web server.
func Nginx() (string, error) {
	folder, err := cached("nginx", func(folder, _ string) error { return unpack(folder, "nginx") })
	return filepath.Join(folder, "usr/sbin/nginx"), err
}

// TFTPD returns the path of Debian's tftpd-hpa, likewise.
func TFTPD() (string, error) {
	folder, err := cached("tftpd", func(folder, _ string) error { return unpack(folder, "tftpd-hpa") })
	return filepath.Join(folder, "usr/sbin/in.tftpd"), err
}

// cached returns the folder of that name in the cache, and first has fill make it if it is not there.
func cached(name string, fill func(folder, scratch string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "firesteel-lab")
	folder := filepath.Join(cache, name)
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(cache, "scratch-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	made := filepath.Join(scratch, "made")
	if err := os.Mkdir(made, 0o755); err != nil {
		return "", err
	}
	if err := fill(made, scratch); err != nil {
		return "", err
	}
	if err := os.Rename(made, folder); !errors.Is(err, os.ErrExist) { // another program may have been faster
		return folder, err
	}
	return folder, nil
}

func shell(folder, script string, args ...string) (string, error) {
	command := exec.Command("bash", append([]string{"-eo", "pipefail", "-c", script, "bash"}, args...)...)
	command.Dir, command.Env = folder, append(os.Environ(), "LC_ALL=C")
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", script, err, output)
	}
	return string(output), nil
}

// unpack extracts Debian packages into folder, without installing them.
func unpack(folder string, packages ...string) error {
	_, err := shell(folder, `apt-get download -q "$@"; for deb in *.deb; do dpkg-deb -x "$deb" .; rm "$deb"; done`, packages...)
	return err
}

// assemble writes vmlinuz and initrd.img to folder.
func (t tinyLinux) assemble(folder, scratch string) error {
	kernel, err := shell(scratch, `apt-cache depends "$1" | awk '/Depends: linux-image/ { print $2 }'`, t.kernel)
	if err != nil {
		return err
	}
	if err := unpack(scratch, strings.TrimSpace(kernel), "ignition"); err != nil {
		return err
	}
	root := filepath.Join(scratch, "root")
	for _, name := range append([]string{filepath.Join(scratch, "usr/lib/dracut/modules.d/30ignition/ignition")}, t.programs...) {
		program, err := exec.LookPath(name)
		if err != nil {
			return err
		}
		if err := addProgram(root, program); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(root, "init"), []byte(t.init), 0o755); err != nil {
		return err
	}
	_, err = shell(scratch, `
		out=$1; shift; mkdir root/modules; order=10
		for module; do
			file=$(find . -path '*/lib/modules/*' -name "$module.ko*"); order=$((order + 1))
			case $file in *.ko) cat "$file" ;; *.xz) busybox xzcat "$file" ;; *) continue ;; esac >"root/modules/$order.ko"
		done
		find root/modules -empty -type f -delete
		cp boot/vmlinuz-* "$out/vmlinuz"
		(cd root && find . | cpio --quiet -o -H newc) | zstd -q >"$out/initrd.img"`, append([]string{folder}, t.modules...)...)
	return err
}

var libraryPath = regexp.MustCompile(`(?m)(/\S+) \(0x[0-9a-f]+\)$`)

// addProgram copies program to folder's bin, with the libraries that it loads. It leaves what is there, and
// follows no link out of folder: a system's link to its loader is absolute, and so leads to this machine's.
func addProgram(folder, program string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	files := map[string]string{"bin/" + filepath.Base(program): program}
	libraries, _ := exec.Command("ldd", program).Output() // it fails on a static program
	for _, match := range libraryPath.FindAllStringSubmatch(string(libraries), -1) {
		files[match[1][1:]] = match[1]
	}
	for name, from := range files {
		if _, err := root.Lstat(name); err == nil {
			continue
		}
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, data, 0o755)); err != nil {
			return err
		}
	}
	return nil
}

// CopyFile also makes the folders that the copy is in.
func CopyFile(from, to string, mode os.FileMode) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return os.WriteFile(to, data, mode)
}

// CopyGuestImage puts the guest's kernel and initrd in folder.
func CopyGuestImage(folder string) error {
	image, err := GuestImage()
	if err != nil {
		return err
	}
	return os.CopyFS(folder, os.DirFS(image))
}
