package doctor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// process is one that has a socket.
type process struct {
	id        int // 0 if this user may not look into it
	name      string
	user      string
	firesteel bool
}

func (p process) isForeign() bool { return p.id != 0 && !p.firesteel }

func (p process) String() string {
	switch {
	case p.id != 0:
		return fmt.Sprintf("%s (pid %d)", p.name, p.id)
	case p.firesteel:
		return "firesteel"
	}
	if account, err := user.LookupId(p.user); err == nil {
		return "a process of the user " + account.Username
	}
	return "a process of the user " + p.user
}

// holdersOf finds who listens where port would. The kernel's tables do not say to which interface a socket is bound.
func holdersOf(port Port) (holders []process) {
	const listening = "0A"
	host, number := port.split()
	for _, table := range []string{port.Network, port.Network + "6"} {
		text, _ := os.ReadFile("/proc/net/" + table)
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line)
			if len(fields) < 10 || (port.Network == "tcp" && fields[3] != listening) {
				continue
			}
			local := socketAddress(fields[1])
			if local.IsValid() && local.Port() == number && (!host.IsValid() || host.IsUnspecified() || local.Addr().IsUnspecified() || local.Addr() == host) {
				holders = append(holders, ownersOf(fields[9], fields[7])...)
			}
		}
	}
	return holders
}

// socketAddress reads 0100007F:1F90, whose address is words in this host's byte order.
func socketAddress(text string) netip.AddrPort {
	words, digits, _ := strings.Cut(text, ":")
	var raw []byte
	for chunk := range slices.Chunk([]byte(words), 8) {
		word, _ := strconv.ParseUint(string(chunk), 16, 32)
		raw = binary.NativeEndian.AppendUint32(raw, uint32(word))
	}
	address, _ := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(digits, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(number))
}

func ownersOf(inode, user string) (owners []process) {
	self, _ := os.Stat("/proc/self/exe")
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		files, _ := os.ReadDir(folder + "/fd")
		if !slices.ContainsFunc(files, func(file os.DirEntry) bool {
			target, _ := os.Readlink(folder + "/fd/" + file.Name())
			return target == "socket:["+inode+"]"
		}) {
			continue
		}
		owner := process{user: user}
		owner.id, _ = strconv.Atoi(filepath.Base(folder))
		name, _ := os.ReadFile(folder + "/comm")
		program, _ := os.Stat(folder + "/exe")
		owner.name = strings.TrimSpace(string(name))
		owner.firesteel = owner.name == "firesteel" || os.SameFile(self, program)
		owners = append(owners, owner)
	}
	if owners == nil {
		return []process{{user: user}}
	}
	return owners
}

const (
	capNetBindService = 10
	capNetRaw         = 13
)

func capabilitiesOf(id string) (has func(capability int) bool, err error) {
	status, err := os.ReadFile("/proc/" + id + "/status")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(status)) {
		if digits, ok := strings.CutPrefix(line, "CapEff:"); ok {
			mask, err := strconv.ParseUint(strings.TrimSpace(digits), 16, 64)
			return func(capability int) bool { return mask>>capability&1 == 1 }, err
		}
	}
	return nil, errors.New("the kernel does not show them")
}

// firstOpenPort is the lowest that needs no capability. Containers often lower it.
func firstOpenPort() uint16 {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_unprivileged_port_start")
	if first, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 16); err == nil {
		return uint16(first)
	}
	return 1024
}
