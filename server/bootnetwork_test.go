package server

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/quiet"
)

// Every address of 127/8 is this host's, so a test can stand on either side of the fence. 127.0.0.1 is outside.
const insider = "127.0.1.5"

func fenced(c *Config) {
	c.BootNetworks = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("127.0.1.0/24")}
}

func (d *daemon) bootFrom(source, path string) reply {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), http.MethodGet, d.bootURL()+path, nil)
	Must(d.t, err)
	request.Header.Set("User-Agent", "iPXE/1.0.0+")
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
	response, err := (&http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}).RoundTrip(request)
	Must(d.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Must(d.t, err)
	return reply{response.StatusCode, response.Header, string(body)}
}

// tftpFrom returns the first packet of the answer to a read.
func (d *daemon) tftpFrom(source, name string) string {
	d.t.Helper()
	conn, err := net.ListenPacket("udp4", source+":0")
	Must(d.t, err)
	defer conn.Close()
	Must(d.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = conn.WriteTo([]byte("\x00\x01"+name+"\x00octet\x00"), d.addresses.TFTP)
	Must(d.t, err)
	packet := make([]byte, 600)
	n, _, err := conn.ReadFrom(packet)
	Must(d.t, err)
	return string(packet[:n])
}

func TestOnlyTheBootNetworkGetsBootFiles(t *testing.T) {
	t.Parallel()
	d := startBeside(t, nil, fenced)
	const refusal = "127.0.0.1 is outside the daemon's --boot-network"
	for _, path := range []string{"/boot.ipxe", "/ipxe?mac=" + mac1, "/ignition?mac=" + mac1, "/generic", "/metadata", "/assets/system.raw"} {
		d.bootFrom(insider, path).is(t, 200)
		d.boot(path, "X-Forwarded-For: "+insider).is(t, 403, refusal)
	}
	for _, name := range []string{"autoexec.ipxe", "assets/system.raw"} {
		Equal(t, "the opcode for "+name, d.tftpFrom(insider, name)[:2], "\x00\x03")
		Equal(t, "the refusal of "+name, d.tftpFrom("127.0.0.1", name), "\x00\x05\x00\x02"+refusal+"\x00")
	}

	d.mustApply(node(1, ""))
	d.order("provision?confirm=true").is(t, 200)
	d.await(func(s *api.MachineStatus) bool { return s.Attempt.Stage == api.StageWaiting })
	report := reportArgument.FindStringSubmatch(d.bootFrom(insider, "/ipxe?mac="+mac1).body)[1]
	d.send("POST", report+"/failed", "forged").is(t, 403, refusal)
	Equal(t, "the phase", d.machine("node1").Status.Phase, api.PhaseProvisioning)
	Lacks(t, d.log.String(), report[strings.LastIndex(report, "/"):])
}

func TestExplainTellsOfARefusalThatLeavesTheTimelineAlone(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, "kind: Profile\nname: system\nboot: {kernel: /assets/system.raw}\n"+node(1, "")+node(2, ""), fenced)
	explain := func(name string) api.Explanation { return d.explainAfter(name, 0) }
	d.tftpFrom("127.0.2.1", "undionly.kpxe")
	Contains(t, explain("node1").Cause, "or it is 127.0.2.1, which --boot-network refused")
	d.bootFrom("127.0.2.2", "/ipxe?mac="+mac1).is(t, 403)
	Contains(t, explain("node1").Cause, "a request in its name from 127.0.2.2", "otherwise it has not booted")

	// What DHCP has seen counts for more than a claim.
	second := d.machine("node2").MACs[0]
	d.timeline.Sighted(netip.MustParseAddr("127.0.2.3"), second)
	d.tftpFrom("127.0.2.3", "undionly.kpxe")
	d.bootFrom("127.0.2.4", "/nocloud/"+second.String()+"/user-data").is(t, 403)
	Contains(t, explain("node2").Cause, "its address 127.0.2.3 is outside --boot-network, so it was refused by TFTP")
	Contains(t, d.explainer.LastBoot(d.machine("node2"), time.Time{}), "127.0.2.3 is outside")

	d.bootFrom(insider, "/ipxe?mac="+mac1).is(t, 200)
	d.bootFrom(insider, "/assets/system.raw?mac="+mac1).is(t, 200)
	d.eventually("the boot is complete", func() bool { return explain("node1").Cause == "" })
	Lacks(t, fmt.Sprint(explain("node1").Reasons), "--boot-network")
	before := fmt.Sprint(d.timeline.Recent(0))
	for host := range 100 {
		d.bootFrom(fmt.Sprint("127.0.3.", host+1), "/ipxe?mac="+mac1).is(t, 403)
	}
	after := explain("node1")
	Equal(t, "the events", fmt.Sprint(d.timeline.Recent(0)), before)
	Equal(t, "the boot and its cause", steps(after.LastBoot)+after.Cause, "complete: script kernel")
	Contains(t, fmt.Sprint(after.Reasons), "a request in its name from 127.0.3.100")
	if lines := strings.Count(d.log.String(), "refused a request"); lines == 0 || lines > 3*quiet.LinesPerPeriod {
		t.Errorf("the log has %d refusals", lines)
	}
}

func TestBootNetworksAreReadStrictly(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.0/24": "192.0.2.0/24", "192.0.2.7": "192.0.2.7/32", "2001:db8::/32": "2001:db8::/32", "0.0.0.0/0": "0.0.0.0/0",
		"192.0.2.7/24": "write 192.0.2.0/24", "": "is no network", "eth1": "is no network", "0.0.0.0": "is no network", "::ffff:192.0.2.0/120": "is no network",
	} {
		if network, err := ParseBootNetwork(text); err != nil {
			Contains(t, err.Error(), want)
		} else {
			Equal(t, text, network.String(), want)
		}
	}
}

func TestDoctorDoubtsABootNetworkThatShutsOutItsInterface(t *testing.T) {
	config := Config{DHCP: "proxy", Interfaces: []string{"lo"}, BootNetworks: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}}
	Contains(t, fmt.Sprint(config.checkBootNetworks()), "the machines on lo get no boot files", "add --boot-network 127.0.0.0/8")
	fenced(&config)
	Contains(t, fmt.Sprint(config.checkBootNetworks()), "boot files go only to 192.0.2.0/24 127.0.1.0/24")
}
