//go:build linux

package e2e

import (
	"fmt"
	"net/netip"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestAnInterfaceThatComesLateOrChangesIsPickedUp(t *testing.T) {
	t.Parallel()
	for mode, args := range map[string][]string{"proxy": nil, "server": {"--dhcp", "server", "--dhcp-range", "198.51.100.100-198.51.100.120"}} {
		t.Run(mode, func(t *testing.T) {
			l := newLab(t)
			daemon := serve(t, l, oneNode, append(args, "--interface", "eth1", "--interface", "eth0")...)
			logs := func(text string) { Must(t, daemon.WaitFor(text, time.Minute)) }
			logs(`DHCP waits for an interface: unknown interface \"eth1\"; did you mean \"eth0\"?`)
			Contains(t, fmt.Sprint(explain(t, daemon, "node1").Problems), `unknown interface "eth1"`)
			ready := func() string {
				output, err := l.Server.Run(exec.Command("curl", "-s", "--noproxy", "*", lab.APIURL+"/readyz"))
				Must(t, err)
				return strings.TrimSpace(output)
			}
			Contains(t, ready(), "503", "DHCP waits for an interface")

			rack, err := l.NewHost()
			Must(t, err)
			plug := func() { Must(t, lab.Cable(l.Server, "eth1", "", rack, "eth0", "198.51.100.2/24")) }
			plug()
			logs("eth1 to have an IPv4 address")
			Contains(t, ready(), "503", "eth1 to have an IPv4 address")
			Must(t, l.Server.IP("addr add 198.51.100.10/24 dev eth1"))
			awaitOffer(t, rack, "198.51.100.10")
			Equal(t, "readiness", ready(), "ok")

			Must(t, l.Server.IP("addr flush dev eth1", "addr add 198.51.100.11/24 dev eth1"))
			awaitOffer(t, rack, "198.51.100.11")

			Must(t, rack.IP("link set eth0 down"))
			logs("eth1, which is down or has no carrier")
			Must(t, l.Server.IP("link del eth1"))
			plug()
			Must(t, l.Server.IP("addr add 198.51.100.12/24 dev eth1"))
			awaitOffer(t, rack, "198.51.100.12")
			Lacks(t, daemon.Output(), "level=ERROR")
		})
	}
}

// awaitOffer asks as iPXE until it is sent to a script at server, and fetches that.
func awaitOffer(t *testing.T, rack *lab.Host, server string) {
	t.Helper()
	client := openSocket(t, rack, "eth0", ":68")
	defer client.conn.Close()
	buffer := make([]byte, 1500)
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); time.Sleep(200 * time.Millisecond) {
		_, err := client.conn.WriteToUDPAddrPort(pxe(dhcpv4.MessageTypeDiscover, knownMAC, 7, fromIPXE).ToBytes(), netip.MustParseAddrPort("255.255.255.255:67"))
		Must(t, err)
		Must(t, client.conn.SetReadDeadline(time.Now().Add(time.Second)))
		n, _ := client.conn.Read(buffer)
		if offer, err := dhcpv4.FromBytes(buffer[:n]); err == nil && strings.HasPrefix(offer.BootFileName, "http://"+server+":") {
			script, err := rack.Run(exec.Command("curl", "-sS", "--noproxy", "*", offer.BootFileName))
			Must(t, err)
			Contains(t, script, "kernel http://"+server+":8080/assets/")
			return
		}
	}
	t.Fatalf("no offer names %s", server)
}
