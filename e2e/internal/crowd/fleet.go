//go:build linux

// Package crowd plays thousands of machines on the wire: their firmware, iPXE and Ignition, behind one relay.
package crowd

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// Machine is one of the fleet, by its number. Every second one has UEFI.
type Machine int

// Name is its name in the inventory, which its Ignition config holds too.
func (m Machine) Name() string { return fmt.Sprintf("node-%06d", int(m)) }

// MAC is that of the port which it boots from.
func (m Machine) MAC() api.MAC { return api.MAC{2, 0, 0, byte(m >> 16), byte(m >> 8), byte(m)} }

// address is what the site's DHCP server would give it.
func (m Machine) address() netip.Addr {
	return netip.AddrFrom4([4]byte{100, 65 + byte(m>>16), byte(m >> 8), byte(m)})
}

func (m Machine) isUEFI() bool { return m%2 == 1 }

// Document is its resource, to follow another. Packets to its BMC end in the hall, unanswered.
func (m Machine) Document() string {
	second := m.MAC()
	second[1] = 1
	return fmt.Sprintf("---\nkind: Machine\nname: %s\nprofile: fleet\nmacs: [%q, %q]\nlabels: {rack: r%d, row: w%d}\n"+
		"bmc: {url: \"ipmi://100.%d.%d.%d\", username: admin, password: example}\n",
		m.Name(), m.MAC(), second, m/40, m/800, 80+m>>16, byte(m>>8), byte(m))
}

// Profile is what the whole fleet boots. Its config holds message.
func Profile(message string) string {
	return `kind: Profile
name: fleet
boot:
  kernel: /assets/small
  args: [console=ttyS0, flatcar.autologin]
ignition: |
  variant: flatcar
  version: 1.0.0
  passwd:
    users:
      - name: core
        ssh_authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGV4YW1wbGVleGFtcGxlZXhhbXBsZWV4YW1wbGVleGFt]
  storage:
    files:
      - path: /etc/hostname
        contents:
          inline: {{ .Name | quote }}
      - path: /etc/motd
        contents:
          inline: {{ printf "` + message + `-in-%s" .Labels.rack | quote }}
  systemd:
    units:
      - name: docker.service
        enabled: true
`
}

// UnitOfItsOwn follows Profile, and has each machine's config differ in more than what its files hold.
const UnitOfItsOwn = `      - name: greet.service
        contents: |
          [Service]
          ExecStart=/bin/echo {{ .MAC }}
`

// Fleet is the profile, and the machines from 0 up to count.
func Fleet(count int) []string {
	const perFile = 50_000 // one apply takes up to 100,000 documents
	files := []string{Profile("hello")}
	for first := 0; first < count; first += perFile {
		var file strings.Builder
		for m := first; m < min(count, first+perFile); m++ {
			file.WriteString(Machine(m).Document())
		}
		files = append(files, file.String())
	}
	return files
}
