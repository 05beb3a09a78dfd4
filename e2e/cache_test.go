//go:build linux

package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	"github.com/firesteel/firesteel/internal/publishersim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// serveAtSite has handler answer on the site's port 80.
func serveAtSite(t *testing.T, l *lab.Lab, handler http.Handler) {
	t.Helper()
	var listener net.Listener
	Must(t, l.Site.Do(func() (err error) {
		listener, err = net.Listen("tcp", lab.SiteAddress+":80")
		return err
	}))
	t.Cleanup(func() { listener.Close() })
	go func() { _ = http.Serve(listener, handler) }()
}

// usePublishers starts daemon again, with publishers as its mirrors.
func usePublishers(t *testing.T, l *lab.Lab, daemon *lab.Daemon, publishers *publishersim.Publishers) {
	t.Helper()
	serveAtSite(t, l, publishers)
	var args []string
	for _, mirror := range publishers.Mirrors("http://" + lab.SiteAddress) {
		args = append(args, "--os-mirror", mirror)
	}
	Must(t, daemon.Stop())
	Must(t, publishers.Trust(filepath.Join(daemon.DataDir, "catalogue")))
	Must(t, daemon.Start(args...))
}

func TestGuestsThatBootBeforeTheirSystemIsCachedWaitForIt(t *testing.T) {
	const kernel, initrd, uefiMAC = "flatcar_production_pxe.vmlinuz", "flatcar_production_pxe_image.cpio.gz", "52:54:00:bb:00:02"
	l := newLab(t)
	siteDHCP(t, l, "--dhcp-mac=set:grub,"+secondMAC, "--dhcp-boot=tag:grub,,,"+lab.ServerAddress)
	daemon := serveLoaders(t, l, oneNode+lab.Machine("node3", secondMAC)+signedShim)
	files := map[string][]byte{}
	for name, own := range map[string]string{kernel: "vmlinuz", initrd: "initrd.img"} {
		var err error
		files[name], err = os.ReadFile(filepath.Join(daemon.DataDir, "assets", "lab", own))
		Must(t, err)
	}
	release, publishers, held := api.Release{Name: "flatcar", Channel: "stable", Version: "1.0.0", Arch: api.AMD64}, publishersim.New(), make(chan struct{})
	publishers.Publish(release, files)
	publishers.Inject(initrd, publishersim.Fault{Hold: held})
	usePublishers(t, l, daemon, publishers)
	output, err := daemon.Client("kind: Profile\nname: lab\nos: {name: flatcar}\nboot: {args: [console=ttyS0, quiet]}\n"+lab.Machine("node2", uefiMAC), "apply", "-f", "-")
	Must(t, err)
	Lacks(t, output, "warning")
	time.Sleep(lab.RouterProbeTime)

	guests := map[string]*lab.Process{
		"node1": powerOn(t, l, lab.Guest{Ports: port(knownMAC)}), "node2": powerOn(t, l, lab.Guest{Ports: port(uefiMAC), UEFI: true}),
		"node3": powerOn(t, l, lab.Guest{Ports: port(secondMAC), UEFI: true}),
	}
	for _, guest := range guests {
		Must(t, guest.WaitFor("firesteel: waiting for flatcar stable 1.0.0", lab.BootLimit))
	}
	Must(t, guests["node3"].WaitForCount("firesteel: waiting for", 3, lab.BootLimit)) // GRUB's later rounds differ from its first
	close(held)
	for name, guest := range guests {
		Contains(t, finish(t, guest), "/etc/hostname holds ["+name+"]")
		Contains(t, steps(t, daemon, name), "complete:", " script kernel initrd config")
	}
	Equal(t, "downloads of the kernel", publishers.Requests()[publishers.Path(release, kernel)], 1)
}
