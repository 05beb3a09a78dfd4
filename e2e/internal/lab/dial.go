//go:build linux

package lab

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/firesteel/firesteel/api/client"
)

// Dial starts a TCP connection from an address of the host, and does not wait for it, so that thousands can be made at once.
func (h *Host) Dial(from netip.Addr, to netip.AddrPort) (net.Conn, error) {
	var fd int
	err := h.Do(func() (err error) {
		fd, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: from.As4()}); err != nil {
		return nil, err
	}
	if err := unix.Connect(fd, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return nil, err
	}
	return net.FileConn(file)
}

// ListenUDP opens a port of the host.
func (h *Host) ListenUDP(address netip.AddrPort) (conn *net.UDPConn, err error) {
	err = h.Do(func() error {
		conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(address))
		return err
	})
	return conn, err
}

// HTTPClient makes its requests from the host.
func (h *Host) HTTPClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			return nil, err
		}
		return h.Dial(netip.IPv4Unspecified(), to)
	}}}
}

// APIURL is where a daemon's API is by default, seen from its own host.
const APIURL = "http://127.0.0.1:8090"

// API is a client with the admin's token, for calls too many to start a program for each.
func (d *Daemon) API() (*client.Client, error) {
	var token []byte
	err := d.host.Do(func() (err error) { // which may have a disk of its own
		token, err = os.ReadFile(filepath.Join(d.DataDir, "admin.token"))
		return err
	})
	if err != nil {
		return nil, err
	}
	return client.New(APIURL, strings.TrimSpace(string(token)), client.WithHTTPClient(d.host.HTTPClient()))
}
