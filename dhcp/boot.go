package dhcp

import (
	"fmt"
	"strings"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/firesteel/firesteel/api"
)

// Boot is what a client is to load.
type Boot struct {
	File     string       // a name on TFTP, or a URL
	Firmware api.Firmware // what the machine is taken for, which may not be what it claims
}

const (
	maxFileName = 127 // the field has 128 bytes, and the codec would cut a longer name in silence
	maxURL      = 254 // with its zero, one option: firmware does not join the parts of a longer one
)

// PXE's sub-options of option 43.
const (
	skipDiscovery = "\x06\x01\x08" // load the file, and look for no boot server
	// A Raspberry Pi ignores a server whose menu lacks this item. The prompt waits for 0 seconds.
	raspberryMenu = "\x09\x14\x00\x00\x11Raspberry Pi Boot" + "\x0a\x04\x00PXE"
	endOfOptions  = "\xff"
)

// addTo puts the boot file in reply, or leaves reply as it is and says why.
func (b Boot) addTo(reply *dhcpv4.DHCPv4, request Request) error {
	isURL := strings.Contains(b.File, "://")
	switch {
	case request.HTTP && !isURL:
		return fmt.Errorf("UEFI HTTP boot needs a URL, and %q is none", b.File)
	case len(b.File) <= maxFileName:
		// Only the fixed field is filled. U-Boot and old ROMs read nothing else, and some read past the end of option 67.
		reply.BootFileName = b.File
	case !isURL:
		return fmt.Errorf("the boot file's name has %d bytes, and DHCP carries %d; give it a shorter one", len(b.File), maxFileName)
	case len(b.File) <= maxURL:
		// EDK II writes a missing zero over the option that follows.
		reply.UpdateOption(dhcpv4.OptGeneric(dhcpv4.OptionBootfileName, []byte(b.File+"\x00")))
	default:
		return fmt.Errorf("the boot file's URL has %d bytes, and DHCP carries %d; give the file a shorter name", len(b.File), maxURL)
	}
	reply.ServerIPAddr = request.Server.AsSlice()
	class, vendorOptions := b.dialect(request, isURL)
	if class != "" {
		reply.UpdateOption(dhcpv4.OptClassIdentifier(class))
	}
	if vendorOptions != "" {
		reply.UpdateOption(dhcpv4.OptGeneric(dhcpv4.OptionVendorSpecificInformation, []byte(vendorOptions+endOfOptions)))
	}
	return nil
}

// dialect is the options 60 and 43 that make this client take the file.
func (b Boot) dialect(request Request, isURL bool) (class, vendorOptions string) {
	switch {
	case request.HTTP:
		return httpClass, ""
	case request.Client == ROM && request.Firmware == api.BIOS && b.Firmware == api.UEFIARM64:
		return pxeClass, skipDiscovery + raspberryMenu
	case request.Client == ROM && request.Leasing:
		// A ROM loads the file that comes with a plain lease. The class would send it to port 4011 first.
		// iPXE does get the class, without which it waits 2 s for a proxy.
		return "", ""
	case request.Firmware == api.BIOS && !isURL:
		return pxeClass, skipDiscovery
	}
	// Some UEFI firmware ignores a proxy's offer that has option 43. Without it, UEFI comes back on port 4011.
	return pxeClass, ""
}
