package server

import (
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/dhcp"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/netboot"
)

const asFirmware = "User-Agent: UefiHttpBoot/1.0"

// tftp returns the file, or curl's error.
func (d *daemon) tftp(name string) string {
	if _, err := exec.LookPath("curl"); err != nil {
		Unavailable(d.t, err)
	}
	address := "tftp://" + d.addresses.TFTP.String() + "/" + strings.ReplaceAll(name, "?", "%3F")
	output, _ := exec.CommandContext(d.t.Context(), "curl", "-sS", "--noproxy", "*", "-m", "60", address).CombinedOutput()
	return string(output)
}

func (d *daemon) writeLoaders(names ...string) {
	for _, name := range names {
		WriteFile(d.t, d.data.path("loaders/"+name), "this is "+name)
	}
}

// offer returns the file that DHCP would name to a machine on loopback, which then takes its address.
func (d *daemon) offer(request dhcp.Request) (file string) {
	handlers := &netboot.Handlers{
		Inventory: d.inventory, Timeline: d.timeline, Loaders: d.site.Loaders, Discovered: d.discovered, URL: d.Server.bootURL,
		Asked: func(decision.Decision) {}, Offered: func(dhcp.Request) {},
	}
	request.MAC, _ = api.ParseMAC(mac1)
	request.Server = netip.MustParseAddr("127.0.0.1")
	handlers.DHCP(request, func(boot dhcp.Boot) error { file = boot.File; return nil })
	d.timeline.Sighted(request.Server, request.MAC)
	return file
}

func TestGRUBGetsTheSameByTFTPAsByHTTP(t *testing.T) {
	d := startRack(t)
	large := strings.Repeat("0123456789abcdef", 1<<14) // beyond each buffer on the way
	d.writeAsset("initrd.img", large)
	Equal(t, "the first config", d.tftp("any/folder/grub.cfg"), d.boot("/boot/grub/grub.cfg").is(t, 200, "configfile ").body)
	config := d.boot("/grub?mac="+mac1).is(t, 200, `if linux "${firesteel}"'/assets/vmlinuz?mac=`+mac1+`' `, `'quiet'; then`).body
	Equal(t, "render", d.api("GET", "/api/v1/machines/node1/render/grub", "").body, config)
	Equal(t, "by TFTP", d.tftp("grub?mac="+mac1), config)
	Equal(t, "a boot from a look", d.explainAfter("node1", 2).LastBoot == nil, true)

	Equal(t, "for GRUB", d.tftp("grub?mac="+mac1+"&arch=x86_64&by=grub"), config)
	Equal(t, "the kernel", d.tftp("assets/vmlinuz?mac="+mac1), "0123456789")
	Equal(t, "the initrd is whole", d.tftp("assets/initrd.img?mac="+mac1) == large, true)
	explanation := d.explainAfter("node1", 5)
	Equal(t, "the boot", steps(explanation.LastBoot), "running: script kernel initrd")
	Contains(t, explanation.Summary, "GRUB fetched its initrd")
	Contains(t, d.boot("/ipxe?mac="+mac1).body, "#!ipxe")

	for _, name := range []string{"grub?mac=52:54:00:ff:ff:ff", "assets/absent", "assets/%252e%252e/admin.token", "ignition?mac=" + mac1, "os/x"} {
		Contains(t, d.tftp(name), "curl: (6")
	}
}

func TestWhatGRUBCannotBootIsSaidAtApply(t *testing.T) {
	d := startRack(t)
	d.writeLoaders("shimx64.efi", "grubx64.efi")
	for profile, want := range map[string]string{
		`script: "#!ipxe\nshell"`:                              "GRUB cannot run an iPXE script",
		`boot: {kernel: /assets/vmlinuz, args: ["a=it's"]}`:    "GRUB would change",
		`boot: {kernel: "https://files.test/vmlinuz"}`:         "GRUB has no HTTPS",
		`boot: {kernel: /assets/vmlinuz, args: ["a=${uuid}"]}`: "a setting of iPXE's",
	} {
		Contains(t, d.api("POST", "/api/v1/apply", "kind: Profile\nname: worker\nloader: shimx64.efi\n"+profile).is(t, 200).body, want)
		Contains(t, strings.Join(d.explainAfter("node1", 0).Problems, "\n"), want)
		d.boot("/grub?mac="+mac1).is(t, 422, want)
	}
}

func TestTheRecordOverridesTheFirmwaresClaim(t *testing.T) {
	d := startRack(t)
	Equal(t, "by its claim", d.offer(dhcp.Request{Firmware: api.BIOS}), d.site.Loaders.Default(api.BIOS))
	d.mustApply(strings.Replace(rack, "[quiet]", `["arch={{ .Arch }}"]`, 1) + "firmware: uefi-arm64\n")
	Equal(t, "by its record", d.offer(dhcp.Request{Firmware: api.BIOS}), d.site.Loaders.Default(api.UEFIARM64))
	d.api("GET", "/api/v1/machines/node1/events", "").is(t, 200, "its record says uefi-arm64")
	d.boot("/grub?mac="+mac1).is(t, 200, "arch=arm64")
}

func TestTheAgentIsBootedByTheSitesShim(t *testing.T) {
	config := testConfig(t.TempDir())
	config.Loaders = []string{"debian/shimx64.efi"}
	d := start(t, config)
	d.writeLoaders("debian/shimx64.efi", "debian/grubx64.efi", "other/shimx64.efi", "other/grubx64.efi")
	for _, name := range []string{"vmlinuz", "initrd.img", "agent/amd64/vmlinuz", "agent/amd64/initrd.img"} {
		d.writeAsset(name, "a file")
	}
	d.mustApply(strings.Replace(rack, "boot:", "loader: other/shimx64.efi\nboot:", 1))
	Equal(t, "for its profile", d.offer(dhcp.Request{Firmware: api.UEFI}), "other/shimx64.efi")
	d.api("POST", "/api/v1/machines/node1/inspect?confirm=true", "").is(t, 200)
	Equal(t, "for the agent", d.offer(dhcp.Request{Firmware: api.UEFI}), "debian/shimx64.efi")
}

func TestHTTPBootGetsAURLWhoseHeadAndGetAgree(t *testing.T) {
	d := startRack(t)
	d.writeLoaders("snponly.efi")
	address := d.offer(dhcp.Request{Firmware: api.UEFI, HTTP: true})
	Equal(t, "the offer", address, d.bootURL()+"/loaders/snponly.efi")
	head := d.send(http.MethodHead, address, "", asFirmware).is(t, 200)
	Equal(t, "HEAD", head.header.Get("Content-Length")+" "+head.header.Get("Content-Type"), "19 application/efi")
	d.send(http.MethodGet, address, "").is(t, 200, "this is snponly.efi")
	d.boot("/loaders/revocations.efi", asFirmware).is(t, 404)
	d.boot("/loaders/../admin.token").is(t, 404)
	d.send(http.MethodGet, address, "", asFirmware).is(t, 200, "this is snponly.efi")
	Equal(t, "the boot", steps(d.explainAfter("node1", 2).LastBoot), "running: offer loader")

	// Debian 13's GRUB goes on under the firmware's name.
	d.boot("/grub?mac="+mac1, asFirmware).is(t, 200)
	d.boot("/assets/vmlinuz?mac="+mac1, asFirmware).is(t, 200)
	Equal(t, "the boot", steps(d.explainAfter("node1", 4).LastBoot), "running: offer loader script kernel")
}

func TestAShimFindsItsSecondStageUnderEitherName(t *testing.T) {
	d := startRack(t)
	d.writeLoaders("ipxe.efi", "sb/snponly-shim.efi", "sb/snponly.efi", "lone/shimx64.efi")
	Equal(t, "without a shim", d.tftp("ipxe.efi"), "this is ipxe.efi")
	d.tftp("sb/snponly-shim.efi")
	for _, name := range []string{"sb//snponly.efi", "snponly.efi", "ipxe.efi"} {
		Equal(t, name, d.tftp(name), "this is sb/snponly.efi")
	}

	d.mustApply(rack + "loader: lone/shimx64.efi\n")
	d.tftp(d.offer(dhcp.Request{Firmware: api.UEFI}))
	Contains(t, d.tftp("lone/revocations.efi")+d.tftp("lone/grubx64.efi"), "curl: (68)")
	Contains(t, d.explainAfter("node1", 3).Cause, "goes on to load lone/grubx64.efi, which is missing")
}

func TestIPXEIsGivenTheKernelsShim(t *testing.T) {
	d := startRack(t)
	d.mustApply(strings.Replace(rack, "boot: {", "boot: {shim: /assets/shimx64.efi, ", 1))
	d.boot("/ipxe?mac="+mac1).is(t, 200, "\nshim "+d.bootURL()+"/assets/shimx64.efi?mac="+mac1+" ||\nboot\n")
	Contains(t, strings.Join(d.explainAfter("node1", 0).Problems, "\n"), "boot.shim: there is no file")
}

func TestALoaderThatLooksUnfitIsWarnedOfAndBlamed(t *testing.T) {
	d := startRack(t)
	d.writeLoaders("own.efi")
	Contains(t, d.mustApply(rack + "loader: own.efi\n").Warnings[0].Message, "own.efi is text")
	d.tftp(d.offer(dhcp.Request{Firmware: api.UEFI}))
	explanation := d.explainAfter("node1", 2)
	Contains(t, strings.Join(explanation.Problems, "\n"), "own.efi is text")
	Contains(t, explanation.Cause, "own.efi is text")
}

// askByTFTP asks for a file as GRUB does, and returns once the options are granted.
func (d *daemon) askByTFTP(name string) (giveUp func()) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	Must(d.t, err)
	d.t.Cleanup(func() { conn.Close() })
	_, err = conn.WriteTo([]byte("\x00\x01"+name+"\x00octet\x00blksize\x001024\x00"), d.addresses.TFTP)
	Must(d.t, err)
	Must(d.t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	_, transfer, err := conn.ReadFrom(make([]byte, 1500))
	Must(d.t, err)
	return func() {
		_, err := conn.WriteTo([]byte("\x00\x05\x00\x00no\x00"), transfer)
		Must(d.t, err)
	}
}

func TestATransferIsNoStepUntilItDelivers(t *testing.T) {
	d := startRack(t)
	d.writeLoaders("snponly.efi")
	giveUp := d.askByTFTP(d.offer(dhcp.Request{Firmware: api.UEFI}))
	Equal(t, "during the loader's", d.explainAfter("node1", 1).Summary, "it is downloading a file")
	giveUp()
	d.explainAfter("node1", 2)
	d.askByTFTP("grub?mac=" + mac1 + "&by=grub")()
	Contains(t, d.explainAfter("node1", 3).Cause, "took none of it")
}

func TestTFTPServesTheRoutesOnlyWhereHTTPDoes(t *testing.T) {
	config := testConfig(t.TempDir())
	config.TFTP = "127.0.0.2:0"
	d := start(t, config)
	d.writeAsset("vmlinuz", "a kernel")
	d.writeLoaders("os/own.efi")
	Contains(t, d.tftp("assets/vmlinuz"), "curl: (68)")
	Equal(t, "a loader", d.tftp("os/own.efi"), "this is os/own.efi")
}

func TestGRUBGetsNoMatchboxGroupThatALabelMayKeepItFrom(t *testing.T) {
	const query = "/grub?mac=02:00:00:00:00:09&arch=x86_64&by=grub"
	startBeside(t, nil).boot(query).is(t, 200, "/assets/installer")
	d := startBeside(t, map[string]string{
		"groups/kept.json":  `{"id": "kept", "profile": "p", "selector": {"uuid": "u1"}}`,
		"groups/named.json": `{"id": "named", "profile": "p", "selector": {"mac": "02:00:00:00:00:08"}}`,
	})
	d.boot(query).is(t, 404, "GRUB cannot send the label uuid")
	d.boot(strings.Replace(query, ":09", ":08", 1)).is(t, 200, "/assets/installer")
}

func TestNoSecretAndNoTicketShowsByWayOfALoader(t *testing.T) {
	d := startRack(t)
	_, err := d.apply("kind: Secret\nname: s\ndata: {k: hidden}\n---\n" +
		strings.Replace(rack, "boot: {", `exposeSecrets: true`+"\n"+`boot: {shim: '/assets/{{ secret "s" "k" }}', `, 1))
	Fails(t, err, "cannot come from a Secret")

	d.mustApply(strings.Replace(rack, "[quiet]}", `["d='{{ .ReportURL }}'"]}`+"\ninstall: {}", 1))
	d.api("POST", "/api/v1/machines/node1/provision?confirm=true", "").is(t, 200)
	d.boot("/grub?mac="+mac1).is(t, 422, `/TICKET"`)
}
