package dhcp

import (
	"bytes"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// discover is a PXE client's DISCOVER, as it comes off the wire.
func discover(t testing.TB, options map[uint8]string) *dhcpv4.DHCPv4 {
	packet, err := dhcpv4.NewDiscovery(net.HardwareAddr{0x52, 0x54, 0, 0, 0, 1})
	Must(t, err)
	packet.Options[60] = []byte("PXEClient:Arch:00000:UNDI:002001")
	for code, value := range options {
		packet.Options[code] = []byte(value)
	}
	packet, err = dhcpv4.FromBytes(packet.ToBytes())
	Must(t, err)
	return packet
}

func TestArchitectureCodes(t *testing.T) {
	for code, want := range map[string]api.Firmware{"\x00": api.BIOS, "\x07": api.UEFI, "\x09": api.UEFI, "\x0b": api.UEFIARM64, "\x10": api.UEFI, "\x13": api.UEFIARM64, "\x06": "arch-6"} {
		Equal(t, "option 93", firmwareOf(discover(t, map[uint8]string{93: "\x00" + code})), want)
	}
	Equal(t, "the class alone", firmwareOf(discover(t, map[uint8]string{60: "PXEClient:Arch:00011:UNDI:003000"})), api.UEFIARM64)
	Equal(t, "nothing", firmwareOf(discover(t, map[uint8]string{60: "PXEClient"})), api.BIOS)
}

func TestTellingFirmwareFromIPXE(t *testing.T) {
	const http, bzImage, efi = "\x13\x01\x01", "\x18\x01\x01", "\x24\x01\x01"
	for name, c := range map[string]struct {
		options map[uint8]string
		want    Client
	}{
		"firmware":               {nil, ROM},
		"the bare name":          {map[uint8]string{77: "iPXE"}, IPXE},
		"the name with a length": {map[uint8]string{77: "\x04iPXE"}, IPXE},
		"a full BIOS build":      {map[uint8]string{77: "iPXE", 175: http + bzImage}, IPXE},
		"a full EFI build":       {map[uint8]string{77: "iPXE", 175: efi + http}, IPXE},
		"Mellanox":               {map[uint8]string{175: http + bzImage}, UnnamedIPXE},
		"VirtualBox":             {map[uint8]string{77: "iPXE", 175: http}, LimitedIPXE},
		"without HTTP":           {map[uint8]string{77: "iPXE", 175: bzImage}, LimitedIPXE},
		"garbled features":       {map[uint8]string{77: "iPXE", 175: "\x13\x7f"}, LimitedIPXE},
	} {
		Equal(t, name, clientOf(discover(t, c.options)), c.want)
	}
}

func TestOnlyPXERequestsCount(t *testing.T) {
	for name, change := range map[string]func(*dhcpv4.DHCPv4){
		"an operating system": func(p *dhcpv4.DHCPv4) { p.Options[60] = []byte("MSFT 5.0") },
		"a reply":             func(p *dhcpv4.DHCPv4) { p.OpCode = dhcpv4.OpcodeBootReply },
		"a release":           dhcpv4.WithMessageType(dhcpv4.MessageTypeRelease),
		"a short address":     dhcpv4.WithHwAddr(net.HardwareAddr{1, 2}),
	} {
		packet := discover(t, nil)
		change(packet)
		_, isPXE := classify(packet, false, netip.Addr{})
		Equal(t, name, isPXE, false)
	}
}

func TestTheFileNameIsInTheFixedField(t *testing.T) {
	packet := discover(t, map[uint8]string{97: "\x00sixteen-byte-uid"})
	request, _ := classify(packet, false, netip.Addr{})
	request.Server = netip.MustParseAddr("192.0.2.10")
	reply, err := newProxyReply(packet, request, Boot{File: "undionly.kpxe"})
	Must(t, err)
	const fileField = 108
	Equal(t, "the field", bytes.HasPrefix(reply.ToBytes()[fileField:], []byte("undionly.kpxe\x00")), true)
	Equal(t, "option 67", reply.Options.Has(dhcpv4.OptionBootfileName), false)
	Equal(t, "option 97", string(reply.Options[97]), "\x00sixteen-byte-uid")

	_, err = newProxyReply(packet, request, Boot{File: strings.Repeat("x", 128)})
	Fails(t, err, "DHCP carries 127")
}

func FuzzNoReplyOffersAnAddress(f *testing.F) {
	f.Add(discover(f, map[uint8]string{77: "iPXE", 175: "\x13\x01\x01", 93: "\x00\x07", 82: "\x01\x01x"}).ToBytes(), false)
	f.Fuzz(func(t *testing.T, data []byte, onBootPort bool) {
		packet, err := dhcpv4.FromBytes(data)
		if err != nil {
			return
		}
		if request, isPXE := classify(packet, onBootPort, netip.Addr{}); isPXE {
			request.Server = netip.MustParseAddr("192.0.2.10")
			reply, err := newProxyReply(packet, request, Boot{File: "http://192.0.2.10/file"})
			Must(t, err)
			sent, err := dhcpv4.FromBytes(reply.ToBytes())
			Must(t, err)
			Equal(t, "no address", sent.YourIPAddr.IsUnspecified(), true)
		}
	})
}
