package doctor

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/probemac"
)

const (
	maxOffers            = 32
	ipHeader, udpHeader  = 20, 8
	protocolUDP          = 17
	serverPort, peerPort = 67, 68
)

// offer is what one server answered, alike to each of firmware.
type offer struct {
	server   netip.Addr
	address  netip.Addr // not valid in a proxy's
	next     netip.Addr
	file     string
	firmware []api.Firmware
}

// probe is a machine that asks as BIOS and as UEFI, since servers tell them apart, and never takes an offer.
type probe struct {
	mac       api.MAC
	discovers [][]byte
	asked     map[dhcpv4.TransactionID]api.Firmware
	offers    []offer
}

func newProbe() (*probe, error) {
	p := &probe{mac: probemac.New(), asked: map[dhcpv4.TransactionID]api.Firmware{}}
	for firmware, arch := range map[api.Firmware]byte{api.BIOS: 0, api.UEFI: 7} {
		packet, err := dhcpv4.NewDiscovery(p.mac[:], dhcpv4.WithBroadcast(true),
			dhcpv4.WithOption(dhcpv4.OptClassIdentifier(fmt.Sprintf("PXEClient:Arch:%05d:UNDI:002001", arch))),
			dhcpv4.WithGeneric(dhcpv4.OptionClientSystemArchitectureType, []byte{0, arch}),
			dhcpv4.WithGeneric(dhcpv4.OptionClientNetworkInterfaceIdentifier, []byte{1, 2, 1}),
			dhcpv4.WithGeneric(dhcpv4.OptionClientMachineIdentifier, append(make([]byte, 11), p.mac[:]...)),
			dhcpv4.WithRequestedOptions(dhcpv4.OptionVendorSpecificInformation, dhcpv4.OptionClassIdentifier,
				dhcpv4.OptionTFTPServerName, dhcpv4.OptionBootfileName))
		if err != nil {
			return nil, err
		}
		p.asked[packet.TransactionID], p.discovers = firmware, append(p.discovers, packet.ToBytes())
	}
	return p, nil
}

// fromNowhere puts payload in an IP broadcast from 0.0.0.0, which no socket of the kernel's would send.
func fromNowhere(payload []byte) []byte {
	packet := make([]byte, ipHeader+udpHeader, ipHeader+udpHeader+len(payload))
	packet[0], packet[8], packet[9] = 0x45, 64, protocolUDP // version and length, time to live
	binary.BigEndian.PutUint16(packet[2:], uint16(cap(packet)))
	copy(packet[16:], net.IPv4bcast.To4())
	sum := 0
	for word := range slices.Chunk(packet[:ipHeader], 2) {
		sum += int(binary.BigEndian.Uint16(word))
	}
	binary.BigEndian.PutUint16(packet[10:], ^uint16(sum%0xffff))
	binary.BigEndian.PutUint16(packet[ipHeader:], peerPort)
	binary.BigEndian.PutUint16(packet[ipHeader+2:], serverPort)
	binary.BigEndian.PutUint16(packet[ipHeader+4:], uint16(udpHeader+len(payload)))
	return append(packet, payload...)
}

// hear takes an IP packet from the link, and keeps it if it is an offer to the probe.
func (p *probe) hear(packet []byte) {
	if len(packet) < ipHeader {
		return
	}
	reply, err := dhcpv4.FromBytes(packet[min(len(packet), int(packet[0]&0xf)*4+udpHeader):])
	if err != nil || reply.OpCode != dhcpv4.OpcodeBootReply || reply.MessageType() != dhcpv4.MessageTypeOffer {
		return
	}
	firmware, asked := p.asked[reply.TransactionID]
	if !asked {
		return
	}
	heard := offer{
		server:  cmp.Or(given(reply.ServerIdentifier()), netip.AddrFrom4([4]byte(packet[12:]))),
		address: given(reply.YourIPAddr), next: given(reply.ServerIPAddr), file: bootFile(reply),
	}
	i := slices.IndexFunc(p.offers, func(o offer) bool {
		return o.server == heard.server && o.address.IsValid() == heard.address.IsValid() && o.next == heard.next && o.file == heard.file
	})
	if i < 0 {
		if i = len(p.offers); i == maxOffers {
			return
		}
		p.offers = append(p.offers, heard)
	}
	p.offers[i].firmware = slices.Compact(slices.Sorted(slices.Values(append(p.offers[i].firmware, firmware))))
}

func bootFile(reply *dhcpv4.DHCPv4) string {
	const fileHoldsOptions = 1
	if overload := reply.Options.Get(dhcpv4.OptionOptionOverload); len(overload) == 1 && overload[0]&fileHoldsOptions != 0 {
		reply.BootFileName = ""
	}
	return cmp.Or(strings.TrimRight(reply.BootFileNameOption(), "\x00"), reply.BootFileName)
}

func given(ip net.IP) netip.Addr {
	if address, ok := netip.AddrFromSlice(ip.To4()); ok && !address.IsUnspecified() {
		return address
	}
	return netip.Addr{}
}

func (o offer) String() string {
	var firmware []string
	for _, each := range o.firmware {
		firmware = append(firmware, string(each))
	}
	what, next, file := "is a proxy for", "no next-server", "no boot file"
	if o.address.IsValid() {
		what = "offers " + o.address.String() + " to"
	}
	if o.next.IsValid() {
		next = "next-server " + o.next.String()
	}
	if o.file != "" {
		file = fmt.Sprintf("the boot file %.128q", o.file)
	}
	return fmt.Sprintf("%s %s %s, with %s and %s", o.server, what, strings.Join(firmware, " and "), next, file)
}
