//go:build linux

// Package lab is a private boot network for real firmware: a switch with a plain site DHCP server, a host
// for the server under test, and QEMU guests. Nothing routes out of it.
package lab

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// The lab's addresses, from a range that is kept for documentation.
const (
	SiteAddress   = "192.0.2.1"
	ServerAddress = "192.0.2.10"
)

// Lab is one network. Several can run at once.
type Lab struct {
	Dir    string // scratch space, which any user may enter
	Site   *Host  // holds the switch br0, the site's DHCP server and the guests
	Server *Host  // its eth0 is on the switch

	ports, bmcs atomic.Int64

	mu      sync.Mutex
	closers []func()
}

// Check says why no lab can run here, or is nil.
func Check() error {
	for _, program := range []string{
		"ip", "dnsmasq", "qemu-system-x86_64", "qemu-system-aarch64", "busybox", "cpio", "zstd", "apt-get",
		"ipmi_sim", "curl", "sgdisk", "mkfs.fat", "mcopy", "mkfs.ext4", "nft",
	} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is missing; `make test` installs it on Debian", program)
		}
	}
	for _, file := range []string{ovmfCode + ".fd", aavmfCode + ".fd", "/usr/lib/ipxe/snponly.efi", "/dev/net/tun"} {
		if _, err := os.Stat(file); err != nil {
			return fmt.Errorf("%s is missing; `make test` installs it on Debian", file)
		}
	}
	host, err := newHost()
	if err == nil {
		host.close()
	}
	return err
}

// New makes the network. It has no DHCP server yet.
func New() (*Lab, error) { return newIn("") }

// NewLab makes another network, which ends with this one at the latest.
func (l *Lab) NewLab() (*Lab, error) {
	inner, err := newIn(l.Dir)
	if err == nil {
		l.onClose(inner.Close)
	}
	return inner, err
}

func newIn(folder string) (_ *Lab, err error) {
	l := new(Lab)
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	if l.Dir, err = os.MkdirTemp(folder, "firesteel-lab-"); err != nil {
		return nil, err
	}
	if err = os.Chmod(l.Dir, 0o755); err != nil {
		return nil, err
	}
	if l.Site, err = l.NewHost(); err != nil {
		return nil, err
	}
	if l.Server, err = l.NewHost(); err != nil {
		return nil, err
	}
	if err = l.Site.IP("link add br0 type bridge forward_delay 0 mcast_snooping 0", "addr add "+SiteAddress+"/24 dev br0", "link set br0 up"); err != nil {
		return nil, err
	}
	return l, l.Plug(l.Server, "eth0", ServerAddress+"/24")
}

// NewHost adds a host with no link.
func (l *Lab) NewHost() (*Host, error) {
	host, err := newHost()
	if host != nil {
		l.onClose(host.close)
	}
	return host, err
}

func (l *Lab) onClose(closer func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closers = append(l.closers, closer)
}

func (l *Lab) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	l.onClose(func() { server.Close() })
	go func() { _ = server.Serve(listener) }() // until the lab closes
}

func (l *Lab) newPort() string { return fmt.Sprintf("port%d", l.ports.Add(1)) }

// Plug connects host to the switch by a new interface.
func (l *Lab) Plug(host *Host, name, address string) error {
	port := l.newPort()
	if err := Cable(host, name, address, l.Site, port, ""); err != nil {
		return err
	}
	return l.Site.IP("link set " + port + " master br0")
}

// Cable connects two hosts by new interfaces. An address may be empty.
func Cable(a *Host, aName, aAddress string, b *Host, bName, bAddress string) error {
	up := func(host *Host, name, address string) error {
		if address == "" {
			return host.IP("link set " + name + " up")
		}
		return host.IP("addr add "+address+" dev "+name, "link set "+name+" up")
	}
	if err := a.IP("link add " + aName + " type veth peer name " + bName + " netns " + b.path); err != nil {
		return err
	}
	if err := up(a, aName, aAddress); err != nil {
		return err
	}
	return up(b, bName, bAddress)
}

// Dnsmasq starts dnsmasq on host, with no DNS and none of this machine's settings.
func (l *Lab) Dnsmasq(host *Host, args ...string) (*Process, error) {
	p, err := host.Start(exec.Command("dnsmasq", append([]string{
		"--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-resolv", "--no-hosts", "--no-ping",
		"--dhcp-leasefile=" + filepath.Join(l.Dir, l.newPort()+".leases"),
	}, args...)...))
	if err != nil {
		return nil, err
	}
	return p, p.WaitFor("started, version", 30*time.Second)
}

// StartSiteDHCP starts a DHCP server that gives addresses and, without more arguments, knows nothing of PXE.
func (l *Lab) StartSiteDHCP(more ...string) (*Process, error) {
	return l.Dnsmasq(l.Site, append([]string{"--interface=br0", "--bind-interfaces", "--dhcp-range=192.0.2.100,192.0.2.120"}, more...)...)
}

// Close ends every process of the lab, and removes it.
func (l *Lab) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, closer := range slices.Backward(l.closers) {
		closer()
	}
	l.closers = nil
	os.RemoveAll(l.Dir)
}
