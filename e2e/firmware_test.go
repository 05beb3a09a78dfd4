//go:build linux

package e2e

import (
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	signedShim = "loader: debian/shimx64.efi\n"
	secondMAC  = "52:54:00:aa:00:02"
)

// serveLoaders starts a daemon that has Debian's loaders from its first moment.
func serveLoaders(t *testing.T, l *lab.Lab, resources string, args ...string) *lab.Daemon {
	t.Helper()
	daemon, err := l.NewDaemon(program)
	Must(t, err)
	Must(t, daemon.AddLoaders())
	Must(t, daemon.AddGuestImage())
	Must(t, daemon.Start(args...))
	logOnFailure(t, daemon)
	if output, err := daemon.Client(resources, "apply", "-f", "-"); err != nil {
		t.Fatalf("apply: %v: %s", err, output)
	}
	return daemon
}

func secureGuest(mac string, disks ...lab.Disk) lab.Guest {
	return lab.Guest{Ports: port(mac), UEFI: true, SecureBoot: true, Disks: disks}
}

func TestSecureBootStartsTheSignedChainAndRefusesAnUnsignedLoader(t *testing.T) {
	l := newLab(t)
	profile := strings.Replace(lab.Profile, "quiet]", `'note="two words"', 'odd=$x;{*}#&|']`, 1)
	daemon := serveLoaders(t, l, profile+lab.Machine("signed", knownMAC)+signedShim+lab.Machine("unsigned", secondMAC), lab.OwnDHCP()...)

	refused := powerOn(t, l, secureGuest(secondMAC))
	Must(t, refused.WaitFor("Access Denied", lab.BootLimit))
	Lacks(t, refused.Output(), "iPXE initialising")
	Contains(t, explain(t, daemon, "unsigned").Cause, "Secure Boot refused the loader")
	_ = refused.Stop()

	guest := powerOn(t, l, secureGuest(knownMAC))
	Contains(t, finish(t, guest), "/etc/hostname holds [signed]")
	Contains(t, lab.Readable(guest.Output()), "Secure boot enabled", ` "note=two words" odd=$x;{*}#&|`+"\n")
	Equal(t, "its steps", steps(t, daemon, "signed"), "complete: offer loader script kernel initrd config")
	Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
}

func TestGRUBStartsTheOnlyDiskAndLeavesAChoiceToTheFirmware(t *testing.T) {
	l := newLab(t)
	machine := func(name, mac string) string { return "---\nkind: Machine\nname: " + name + "\nmacs: [" + mac + "]\n" }
	daemon := serveLoaders(t, l, machine("one", knownMAC)+machine("two", secondMAC), lab.OwnDHCP("--loader", "debian/shimx64.efi")...)
	disk := func(serial string) lab.Disk {
		disk, err := l.NewSignedDisk(serial)
		Must(t, err)
		return disk
	}
	empty, err := l.NewDisk("empty", 1<<20)
	Must(t, err)

	guest := powerOn(t, l, secureGuest(knownMAC, empty, disk("only")))
	Must(t, guest.WaitFor("Secure boot enabled", lab.BootLimit))
	Contains(t, guest.Output(), "firesteel: booting from the local disk", "disk: only")
	Lacks(t, guest.Output(), "error:")
	Equal(t, "explain", explain(t, daemon, "one").Summary, "it was sent to its own disk")
	_ = guest.Stop()

	guest = powerOn(t, l, secureGuest(secondMAC, disk("old"), disk("new")))
	Must(t, guest.WaitFor("so the firmware chooses", lab.BootLimit))
	Must(t, guest.WaitFor("UiApp", lab.BootLimit))
	Lacks(t, guest.Output(), "disk: old", "disk: new")
}

func TestExplainGivesTheLineThatGRUBNeedsUnderProxyDHCP(t *testing.T) {
	l := newLab(t)
	site := siteDHCP(t, l)
	daemon := serveLoaders(t, l, oneNode+signedShim)
	var siteTFTP net.PacketConn
	Must(t, l.Site.Do(func() (err error) {
		siteTFTP, err = net.ListenPacket("udp4", lab.SiteAddress+":69")
		return err
	}))
	defer siteTFTP.Close()
	lost := powerOn(t, l, secureGuest(knownMAC))
	Must(t, siteTFTP.SetReadDeadline(time.Now().Add(lab.BootLimit)))
	request := make([]byte, 1500)
	n, _, err := siteTFTP.ReadFrom(request)
	Must(t, err)
	Contains(t, string(request[:n]), "/grub/") // it asks the lease's server
	explanation := explain(t, daemon, "node1")
	Equal(t, "explain", explanation.Summary, "it downloaded GRUB, which never asked for its config")
	line := regexp.MustCompile("`([^`]+)` \\(dnsmasq\\)").FindStringSubmatch(explanation.Cause)
	if line == nil {
		t.Fatalf("no line for dnsmasq in: %s", explanation.Cause)
	}
	_ = lost.Stop()
	_ = site.Stop()

	siteDHCP(t, l, "--"+line[1])
	Contains(t, finish(t, powerOn(t, l, secureGuest(knownMAC))), "/etc/hostname holds [node1]")
	Equal(t, "its steps", steps(t, daemon, "node1"), "complete: offer loader script kernel initrd config")
}

func TestUEFIHTTPBoot(t *testing.T) {
	for name, c := range map[string]struct {
		loader, steps string
		ownDHCP       bool
	}{
		"iPXE by proxy":       {steps: "complete: offer loader offer script kernel initrd config"},
		"GRUB with our lease": {"loader: http/grubx64.efi\n", "complete: offer loader script kernel initrd config", true},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			args := []string{"--tftp", "off"}
			if c.ownDHCP {
				args = lab.OwnDHCP(args...)
			} else {
				siteDHCP(t, l)
			}
			daemon := serveLoaders(t, l, oneNode+c.loader, args...)
			time.Sleep(lab.RouterProbeTime)
			guest := powerOn(t, l, lab.Guest{Ports: port(knownMAC), UEFI: true, HTTPBoot: true})
			Contains(t, finish(t, guest), "/etc/hostname holds [node1]")
			Contains(t, guest.Output(), "Start HTTP Boot over IPv4")
			Equal(t, "its steps", steps(t, daemon, "node1"), c.steps)
			Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
		})
	}
}

func TestAnARM64GuestBootsTheAgentByGRUB(t *testing.T) {
	l := newLab(t)
	daemon := serveLoaders(t, l, lab.Profile, lab.OwnDHCP("--loader", "debian/shimaa64.efi", "--discover")...)
	Must(t, daemon.AddARM64AgentImage())
	guest := secureGuest(unknownMAC)
	guest.ARM64, guest.MiB = true, 1024
	console := powerOn(t, l, guest)
	if err := daemon.WaitFor("step=report", lab.BootLimit); err != nil {
		t.Fatalf("%v\nits console:\n%s", err, lab.Readable(console.Output()))
	}
	Equal(t, "its steps", steps(t, daemon, unknownMAC), "complete: offer loader script kernel initrd report")
	Contains(t, run(t, daemon, "get", "machine", unknownMAC, "-o", "json"), `"arch": "`+string(api.ARM64)+`"`)
}

func TestLongAGuestIsInstalledOnceByGRUB(t *testing.T) {
	r := newRack(t, true, lab.SystemImage)
	Must(t, r.siteDHCP.Stop())
	siteDHCP(t, r.lab, "--dhcp-boot=,,"+lab.ServerAddress)
	Must(t, r.daemon.AddLoaders())
	r.applyNode(r.startIPMI(), lab.BMCPassword, signedShim)
	r.installOnce()
	Lacks(t, r.Console(), "iPXE")
}
