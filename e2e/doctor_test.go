//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func idleDaemon(t *testing.T, l *lab.Lab) *lab.Daemon {
	t.Helper()
	daemon, err := l.NewDaemon(program)
	Must(t, err)
	return daemon
}

// doctor returns a line for each check, and holds the exit status against them.
func doctor(t *testing.T, daemon *lab.Daemon, args ...string) string {
	t.Helper()
	output, err := daemon.Client("", append([]string{"doctor", "-o", "json"}, args...)...)
	return checkLines(t, output, err)
}

func checkLines(t *testing.T, output string, exit error) string {
	t.Helper()
	var checks api.List[api.Check]
	if err := json.NewDecoder(strings.NewReader(output)).Decode(&checks); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var lines strings.Builder
	for _, check := range checks.Items {
		fmt.Fprintf(&lines, "\n%s %s: %s", check.Status, check.Name, check.Message)
	}
	Equal(t, "doctor failed, after"+lines.String(), exit != nil, strings.Contains(lines.String(), "\nfail "))
	return lines.String() + "\n"
}

func onEth0(args ...string) []string {
	return append([]string{"--interface", "eth0", "--probe-time", "3s"}, args...)
}

// siteServers start each server on the switch, with a snippet in an otherwise plain configuration.
var siteServers = map[string]func(t *testing.T, l *lab.Lab, snippet string){
	"dnsmasq": func(t *testing.T, l *lab.Lab, snippet string) {
		WriteFile(t, l.Dir+"/dnsmasq.conf", snippet)
		siteDHCP(t, l, "--conf-file="+l.Dir+"/dnsmasq.conf")
	},
	"isc": func(t *testing.T, l *lab.Lab, snippet string) {
		WriteFile(t, l.Dir+"/dhcpd.conf", "ping-check false;\nsubnet 192.0.2.0 netmask 255.255.255.0 {\nrange 192.0.2.100 192.0.2.120;\n"+snippet+"}\n")
		WriteFile(t, l.Dir+"/dhcpd.leases", "")
		startISC(t, l, "Server starting service", "usr/sbin/dhcpd", "-4", "-d", "--no-pid", "-cf", l.Dir+"/dhcpd.conf", "-lf", l.Dir+"/dhcpd.leases", "br0")
	},
	"kea": func(t *testing.T, l *lab.Lab, snippet string) {
		WriteFile(t, l.Dir+"/kea.conf", `{"Dhcp4": {"interfaces-config": {"interfaces": ["br0"], "service-sockets-max-retries": 100, "service-sockets-retry-wait-time": 100},
			"lease-database": {"type": "memfile", "persist": false},
			"subnet4": [{"id": 1, "subnet": "192.0.2.0/24", "pools": [{"pool": "192.0.2.100-192.0.2.120"}]}],
			`+snippet+"}}\n")
		startISC(t, l, "DHCP4_STARTED", "usr/sbin/kea-dhcp4", "-c", l.Dir+"/kea.conf")
	},
}

func startISC(t *testing.T, l *lab.Lab, ready, path string, args ...string) {
	t.Helper()
	command, err := lab.ISC(path, args...)
	Must(t, err)
	command.Env = append(command.Env, "KEA_PIDFILE_DIR="+l.Dir, "KEA_LOCKFILE_DIR="+l.Dir)
	server, err := l.Site.Start(command)
	Must(t, err)
	Must(t, server.WaitFor(ready, time.Minute))
}

// bootOffer repeats packet until it is answered, and describes what the offer says of booting.
func bootOffer(s socket, packet *dhcpv4.DHCPv4) string {
	buffer := make([]byte, 1500)
	for range 30 {
		s.send(packet.ToBytes(), broadcast)
		for err := s.conn.SetReadDeadline(time.Now().Add(time.Second)); err == nil; {
			var n int
			n, err = s.conn.Read(buffer)
			if reply, _ := dhcpv4.FromBytes(buffer[:n]); reply != nil && reply.TransactionID == packet.TransactionID {
				if reply.BootFileName == "" {
					return "no file"
				}
				return strings.TrimSpace(fmt.Sprintf("%s from %s %s", reply.BootFileName, reply.ServerIPAddr, reply.ClassIdentifier()))
			}
		}
	}
	return "silence"
}

func TestEachSnippetWorksInItsServer(t *testing.T) {
	t.Parallel()
	const from, url = " from " + lab.ServerAddress, "http://" + lab.ServerAddress + ":8081"
	for name, start := range siteServers {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			daemon, settings := idleDaemon(t, l), []string{"--dhcp", "off", "--http", ":8081", "--loader", "debian/shimaa64.efi"}
			start(t, l, run(t, daemon, append([]string{"doctor", "--snippet", name}, settings...)...))
			machine, err := l.NewHost()
			Must(t, err)
			Must(t, l.Plug(machine, "eth0", "192.0.2.50/24"))
			client := openSocket(t, machine, "eth0", ":68")
			for i, c := range []struct {
				class string
				arch  byte
				iPXE  bool
				want  string
			}{
				{"PXEClient", 0, false, "undionly.kpxe" + from},
				{"PXEClient", 7, false, "snponly.efi" + from},
				{"PXEClient", 9, false, "snponly.efi" + from},
				{"PXEClient", 11, false, "debian/shimaa64.efi" + from},
				{"HTTPClient", 16, false, url + "/loaders/snponly.efi" + from + " HTTPClient"},
				{"HTTPClient", 19, false, url + "/loaders/debian/shimaa64.efi" + from + " HTTPClient"},
				{"PXEClient", 0, true, url + "/boot.ipxe" + from},
				{"PXEClient", 7, true, url + "/boot.ipxe" + from},
				{"PXEClient", 11, true, url + "/boot.ipxe" + from},
				{"PXEClient", 6, false, "no file"}, // 32-bit UEFI
				{"udhcp", 0, false, "no file"},
			} {
				packet := discover(fmt.Sprintf("52:54:00:dd:00:%02x", i), c.arch,
					dhcpv4.WithOption(dhcpv4.OptClassIdentifier(fmt.Sprintf("%s:Arch:%05d:UNDI:003016", c.class, c.arch))),
					dhcpv4.WithRequestedOptions(dhcpv4.OptionSubnetMask, dhcpv4.OptionClassIdentifier, dhcpv4.OptionTFTPServerName, dhcpv4.OptionBootfileName))
				if c.iPXE {
					fromIPXE(packet)
				}
				Equal(t, fmt.Sprintf("%s %d, iPXE %t", c.class, c.arch, c.iPXE), bootOffer(client, packet), c.want)
			}
			found := doctor(t, daemon, onEth0("--dhcp", "off")...)
			Contains(t, found, "\nok dhcp on eth0: 192.0.2.1 offers 192.0.2.1",
				`to bios, with next-server 192.0.2.10 and the boot file "undionly.kpxe"`, `to uefi, with next-server 192.0.2.10 and the boot file "snponly.efi"`)
			Lacks(t, found, "\nfail ")
		})
	}
}

func TestDoctorProbesBesideTheRunningDaemon(t *testing.T) {
	l := newLab(t)
	site := siteDHCP(t, l)
	daemon := serve(t, l, oneNode, "--interface", "eth0", "--discover")
	found := doctor(t, daemon, onEth0()...)
	Contains(t, found, "\nok dhcp port: UDP 67 on eth0 is held by firesteel (pid ", "\nok capabilities: the daemon has CAP_NET_RAW",
		"\nok inventory: the daemon has 1 machine and 1 profile", "\nok boot port: http://192.0.2.10:8080/boot.ipxe answers",
		"\nok dhcp on eth0: 192.0.2.1 offers 192.0.2.1", "to bios and uefi, with next-server 192.0.2.1 and no boot file\n")
	Lacks(t, found, "\nfail ", "is a proxy")
	Contains(t, site.Output(), "DHCPDISCOVER(br0) 02:66:73:64:")
	Lacks(t, site.Output(), "DHCPREQUEST")
	Lacks(t, run(t, daemon, "get", "machines"), "discovered")
	Lacks(t, run(t, daemon, "events"), "02:66:73:64:")
	Contains(t, doctor(t, daemon, "--dhcp", "off"), "the daemon runs with --dhcp proxy")

	Contains(t, doctor(t, daemon, onEth0("--loader", "shimx64.efi")...), "\nfail loader: the default for uefi: ",
		"\nwarn dhcp on eth0: 192.0.2.1 offers", "shimx64.efi starts GRUB, and many builds of that read only this next-server, so set it to 192.0.2.10")
}

func TestDoctorNamesWhatCompetesWithAProxy(t *testing.T) {
	l := newLab(t)
	daemon := idleDaemon(t, l)
	other, err := l.NewHost()
	Must(t, err)
	Must(t, l.Plug(other, "eth0", "192.0.2.2/24"))
	_, err = l.Dnsmasq(other, "--dhcp-range=192.0.2.0,proxy", "--pxe-service=x86PC,Install,pxelinux")
	Must(t, err)
	Contains(t, doctor(t, daemon, onEth0()...), "\nwarn dhcp on eth0: 192.0.2.2 is a proxy for bios", "\nfail dhcp on eth0: no server offered an address")

	// One on this very host is both heard, and named as the holder of the port.
	_, err = l.Dnsmasq(l.Server, "--dhcp-range=192.0.2.100,192.0.2.120", "--dhcp-boot=pxelinux.0,,192.0.2.3")
	Must(t, err)
	found := doctor(t, daemon, onEth0()...)
	Contains(t, found, "\nfail dhcp port: UDP 67 on eth0 is held by dnsmasq (pid ", "\nok dhcp port: UDP 4011 on eth0 is free",
		"\nwarn dhcp on eth0: 192.0.2.10 offers", `next-server 192.0.2.3 and the boot file "pxelinux.0"; firmware may take that file`)
	Lacks(t, found, "no server offered")
}

func TestDoctorFindsASecondServerInServerMode(t *testing.T) {
	l := newLab(t)
	daemon := serve(t, l, oneNode, lab.OwnDHCP()...)
	found := doctor(t, daemon, onEth0(lab.OwnDHCP()...)...)
	Contains(t, found, "\nok dhcp on eth0: 192.0.2.10 offers 192.0.2.1", "; that is firesteel")
	Lacks(t, found, "\nfail ")
	Lacks(t, run(t, daemon, "get", "leases")+run(t, daemon, "get", "machines"), "02:66:73:64")
	siteDHCP(t, l)
	Contains(t, doctor(t, daemon, onEth0(lab.OwnDHCP()...)...), "\nfail dhcp on eth0: 192.0.2.1 offers", "two servers would give out addresses")
}

func TestDoctorJudgesTheAddressAndTheCapabilities(t *testing.T) {
	l := newLab(t)
	daemon := idleDaemon(t, l)
	Must(t, l.Plug(l.Server, "eth1", "198.51.100.10/24"))
	Must(t, l.Plug(l.Server, "bare", ""))
	Must(t, l.Plug(l.Server, "eth2", ""))
	Must(t, l.Server.IP("link set eth2 down"))
	for args, want := range map[string]string{
		"--interface eth1":                           "ok address: machines on eth1 are told http://198.51.100.10:8080, which is this host's",
		"--interface eth0 --advertise 198.51.100.10": "warn address: machines are told http://198.51.100.10:8080, which is on eth1 and not on eth0",
		"--advertise 192.0.2.99:80":                  "warn address: machines are told http://192.0.2.99:80, which is not this host's",
		"--http 127.0.0.1:8080":                      "fail address: machines are told http://127.0.0.1:8080, which is loopback",
		"--interface eth0 --tftp 198.51.100.10:69":   "fail address: machines on eth0 are told http://192.0.2.10:8080, but --tftp listens only on",
		"--http 192.0.2.99:8080":                     "fail http port: TCP 192.0.2.99:8080 is at an address that this host does not have",
		"--interface bare":                           "fail address: bare has no IPv4 address",
		"--interface eth2":                           "fail interface: eth2 is down",
		"--interface eht0":                           `fail interface: unknown interface "eht0"`,
	} {
		Contains(t, doctor(t, daemon, strings.Fields(args+" --probe-time 0")...), "\n"+want)
	}

	asNobody := func() string {
		command := exec.Command(filepath.Join(daemon.DataDir, "../firesteel"), append([]string{"doctor", "-o", "json", "--data-dir", daemon.DataDir}, onEth0()...)...)
		command.Dir, command.Env, command.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		output, err := l.Server.Run(command)
		return checkLines(t, output, err)
	}
	Contains(t, asNobody(), "\nfail capabilities: this user lacks CAP_NET_BIND_SERVICE", "\nwarn capabilities: this user lacks CAP_NET_RAW",
		"\nwarn dhcp on eth0: the probe needs CAP_NET_RAW")
	Must(t, daemon.Start())
	found := asNobody()
	Contains(t, found, "\nok dhcp port: UDP 67 on eth0 is held by firesteel", "\nok boot port: ")
	Lacks(t, found, "\nfail ")
}
