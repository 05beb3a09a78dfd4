package dhcp

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
)

// Stage is which of a PXE client's messages a request is.
type Stage int

// The stages.
const (
	// Discover is the client's first broadcast.
	Discover Stage = iota
	// Lease is the client taking its address: from this server or, overheard, from the site's.
	Lease
	// BootServer is the client coming back to port 4011 with its address.
	BootServer
)

// Client is the program that sent a request.
type Client int

// The clients.
const (
	// ROM is the firmware's own PXE. It needs a loader.
	ROM Client = iota
	// LimitedIPXE is built on iPXE, and cannot run our scripts, like VirtualBox's ROM. It needs a loader.
	LimitedIPXE
	// UnnamedIPXE lists the features that our scripts need, without iPXE's user class. It is a vendor's
	// ROM such as Mellanox's, which needs a loader, or the loader itself, which has taken over that ROM's name.
	UnnamedIPXE
	// IPXE can fetch a script by HTTP and boot Linux.
	IPXE
)

// Request is a message from a boot client: PXE, or UEFI HTTP boot.
type Request struct {
	MAC         api.MAC
	Stage       Stage
	Client      Client
	Firmware    api.Firmware // "arch-N" for an architecture code that is none of the known ones
	HTTP        bool         // the client is UEFI HTTP boot, so its file must be a URL
	Leasing     bool         // this server gives the client its address, in the same reply
	Transaction uint32
	Address     netip.Addr // the client's, from the Lease stage on
	Relay       netip.Addr // set if the request came through one
	Interface   net.Interface
	Server      netip.Addr // the address that the client is told to use
}

const (
	pxeClass  = "PXEClient"
	httpClass = "HTTPClient"
)

// fromClient reports whether packet is a request from an Ethernet address.
func fromClient(packet *dhcpv4.DHCPv4) bool {
	return packet.OpCode == dhcpv4.OpcodeBootRequest && len(packet.ClientHWAddr) == len(api.MAC{})
}

// classify reads packet as a boot client's request. The fields about this host are left for the caller.
func classify(packet *dhcpv4.DHCPv4, onBootPort bool, source netip.Addr) (Request, bool) {
	class := packet.ClassIdentifier()
	byHTTP := strings.HasPrefix(class, httpClass)
	if !fromClient(packet) || (!byHTTP && !strings.HasPrefix(class, pxeClass)) {
		return Request{}, false
	}
	request := Request{
		MAC:         api.MAC(packet.ClientHWAddr),
		Client:      clientOf(packet),
		Firmware:    firmwareOf(packet),
		HTTP:        byHTTP,
		Transaction: binary.BigEndian.Uint32(packet.TransactionID[:]),
		Relay:       unicast(packet.GatewayIPAddr),
	}
	switch message := packet.MessageType(); {
	case onBootPort && (message == dhcpv4.MessageTypeRequest || message == dhcpv4.MessageTypeInform):
		request.Stage, request.Address = BootServer, unicast(source.AsSlice())
	case !onBootPort && message == dhcpv4.MessageTypeDiscover:
		request.Stage = Discover
	case !onBootPort && message == dhcpv4.MessageTypeRequest:
		request.Stage, request.Address = Lease, unicast(packet.RequestedIPAddress())
	default:
		return Request{}, false
	}
	return request, true
}

// unicast returns ip if it is one host's IPv4 address, and otherwise the zero Addr.
func unicast(ip net.IP) netip.Addr {
	address, _ := netip.AddrFromSlice(ip.To4())
	if address.IsGlobalUnicast() || address.IsLinkLocalUnicast() || address.IsLoopback() {
		return address
	}
	return netip.Addr{}
}

func firmwareOf(packet *dhcpv4.DHCPv4) api.Firmware {
	code := 0
	if codes := packet.Options.Get(dhcpv4.OptionClientSystemArchitectureType); len(codes) >= 2 {
		code = int(binary.BigEndian.Uint16(codes))
	} else if class := strings.Split(packet.ClassIdentifier(), ":"); len(class) > 2 { // PXEClient:Arch:00007:UNDI:003016
		code, _ = strconv.Atoi(class[2])
	}
	switch code {
	case 0:
		return api.BIOS
	case 7, 9, 16: // RFC 4578 and its erratum disagree on which of 7 and 9 is x86-64, and firmware sends both
		return api.UEFI
	case 11, 19:
		return api.UEFIARM64
	}
	return api.Firmware("arch-" + strconv.Itoa(code))
}

// iPXE lists what it was built with as sub-options of option 175.
const (
	featureHTTP    = 19
	featureBzImage = 24
	featureEFI     = 36
)

func clientOf(packet *dhcpv4.DHCPv4) Client {
	named := slices.Contains(packet.UserClass(), "iPXE")
	listed := packet.Options.Get(dhcpv4.OptionEtherboot)
	if listed == nil && named {
		return IPXE
	}
	if listed == nil {
		return ROM
	}
	features := dhcpv4.Options{}
	_ = features.FromBytes(listed) // what came before a fault still counts
	has := func(feature uint8) bool { _, ok := features[feature]; return ok }
	switch {
	case !has(featureHTTP) || (!has(featureBzImage) && !has(featureEFI)):
		return LimitedIPXE
	case !named:
		return UnnamedIPXE
	}
	return IPXE
}
