package explain

import (
	"fmt"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

// A slip of the hand changes a digit or swaps two. The next port of a card differs as little.
const maxSlip = 2

func differingDigits(a, b api.MAC) (n int) {
	for i := range a {
		if a[i]>>4 != b[i]>>4 {
			n++
		}
		if a[i]&0xf != b[i]&0xf {
			n++
		}
	}
	return n
}

func (e *Explainer) whyUnheard(view *inventory.View, macs []api.MAC) string {
	var unknown []string
	nearest, hint := maxSlip+1, ""
	for _, stranger := range e.Timeline.Unknown() {
		if view.Owner(stranger) != nil {
			continue
		}
		unknown = append(unknown, stranger.String())
		for _, mac := range macs {
			if n := differingDigits(mac, stranger); n < nearest {
				nearest, hint = n, fmt.Sprintf("the unknown MAC %s has asked to boot; if %s is mistyped, or is another port, put that one in macs", stranger, mac)
			}
		}
	}
	if hint != "" {
		return hint
	}
	cause := "it has not booted from the network, or its broadcasts do not reach this host: check its boot order, its VLAN, any DHCP relay, and the firewall for UDP 67"
	if len(e.Interfaces) > 0 {
		cause += "; DHCP listens only on " + strings.Join(e.Interfaces, ", ")
	}
	if e.DHCPOff {
		cause = "it has not booted from the network, or the site's DHCP server does not send iPXE to " + e.Site.URL() + "/boot.ipxe; this daemon runs with --dhcp off"
	}
	if len(unknown) > 0 {
		cause += "; the latest unknown MACs to ask: " + strings.Join(unknown[:min(len(unknown), 3)], ", ")
	}
	return cause
}

// whyUnknown looks for the machine that mac was meant to be. If both have been heard, they are two machines.
func (e *Explainer) whyUnknown(view *inventory.View, mac api.MAC) string {
	nearest, cause := maxSlip+1, "no machine has this MAC; apply a Machine with it in macs, or accept it"
	for machine := range view.Machines() {
		for _, own := range machine.MACs {
			if n := differingDigits(mac, own); n < nearest && (e.Progress(machine.MACs) == nil || e.Progress([]api.MAC{mac}) == nil) {
				nearest, cause = n, fmt.Sprintf("no machine has this MAC, and machine %q has the similar %s; one of the two may be mistyped", machine.Name, own)
			}
		}
	}
	return cause
}
