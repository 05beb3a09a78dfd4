//go:build linux

package lab

import (
	"os/exec"
	"path/filepath"
)

// FloatingAddress is the one in deploy/keepalived.conf.
const FloatingAddress = "192.0.2.9"

var keepalivedPackages = []string{"keepalived", "libnftnl11", "libnl-3-200", "libnl-genl-3-200", "libpci3", "libsensors5", "libsnmp40", "libwrap0"}

// StartKeepalived runs Debian's on host, with a copy of the file at config. Installing its package would start it.
func (l *Lab) StartKeepalived(host *Host, config string) (*Process, error) {
	folder, err := cached(versioned("keepalived", keepalivedPackages), func(folder, _ string) error { return unpack(folder, keepalivedPackages...) })
	if err != nil {
		return nil, err
	}
	own := filepath.Join(l.Dir, l.newPort())
	if err := CopyFile(config, own+".conf", 0o644); err != nil {
		return nil, err
	}
	command := exec.Command(filepath.Join(folder, "usr/sbin/keepalived"), "--dont-fork", "--log-console", "--no-syslog", "--vrrp",
		"--use-file="+own+".conf", "--pid="+own+".pid", "--vrrp_pid="+own+".vrrp")
	command.Env = []string{"LD_LIBRARY_PATH=" + filepath.Join(folder, "usr/lib/x86_64-linux-gnu") + ":" + filepath.Join(folder, "lib/x86_64-linux-gnu")}
	return host.Start(command)
}
