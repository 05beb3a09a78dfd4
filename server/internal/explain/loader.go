package explain

import (
	"cmp"
	"fmt"
	"path"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/grub"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// afterLoader goes by the last file of the chain from firmware to shim, to iPXE or GRUB, and to GRUB's first config.
func (e *Explainer) afterLoader(b boot) (summary, cause string) {
	offer, name := &timeline.Offer{}, b.lastStep(api.StepLoader).Asset
	if event := b.lastStep(api.StepOffer); event != nil {
		offer = event.Offer
	}
	switch {
	case path.Base(name) == grub.ConfigName:
		return "GRUB read " + name + ", and never asked for the machine's config", e.afterEntryConfig(name, offer)
	case ipxe.SecondStage(name) != "":
		summary = "it downloaded the shim, which never asked for " + ipxe.SecondStage(name)
		cause = "the firmware refused the shim: it does not trust Microsoft's third-party UEFI CA, this shim is revoked or is not the signed one, " +
			"or it is for another architecture"
	case ipxe.LeadsToGRUB(name):
		summary, cause = "it downloaded GRUB, which never asked for its config", afterGRUB(name, offer)
	default:
		summary = "it downloaded the loader, and iPXE never asked for a script"
		cause = afterIPXE(offer)
	}
	return summary, cmp.Or(e.Site.LoaderFlaw(offer.Loader()), overridden(offer)+cause)
}

// overridden is the first thing to suspect where a machine was given the loader of a firmware that it did not claim.
func overridden(offer *timeline.Offer) string {
	if offer.Claimed == "" {
		return ""
	}
	return fmt.Sprintf("its firmware says %s and its record says %s: if the firmware is right, correct the machine's firmware field; otherwise ", offer.Claimed, offer.Firmware)
}

func afterIPXE(offer *timeline.Offer) string {
	const lost = "iPXE lost the network: the switch blocks the port after a link reset (make it an edge port), " +
		"or this build does not suit the card (set another loader on the machine)"
	switch {
	case offer.Firmware == api.BIOS:
		return lost
	case ipxe.SecondStage(offer.Loader()) != "":
		return "the shim refused iPXE, which must be the signed build of the same release; or " + lost
	}
	return "Secure Boot refused the loader, which is not signed (set a shim as the machine's loader); or " + lost
}

func afterGRUB(name string, offer *timeline.Offer) string {
	refused := "the shim refused this GRUB, which must be the same distribution's signed one; or it is the build for disks, and not that for the network"
	if offer.Loader() == name {
		refused = "Secure Boot refused GRUB, which needs its shim as the loader; or it is the build for disks, and not that for the network"
	}
	switch {
	case offer.ByHTTP():
		return "this GRUB has no HTTP, as Debian 12's has none: have the machine boot by PXE; or " + refused
	case !offer.Leasing && offer.Server.IsValid():
		return fmt.Sprintf("many builds of GRUB, Debian 12's among them, ignore proxy DHCP and ask the next-server of its lease: on the site's DHCP server, set "+
			"`dhcp-boot=,,%[1]s` (dnsmasq), `next-server %[1]s;` (ISC) or `\"next-server\": \"%[1]s\"` (Kea); if that is so already, %s", offer.Server, refused)
	}
	return refused
}

func (e *Explainer) afterEntryConfig(name string, offer *timeline.Offer) string {
	if file, err := e.Site.Loaders.Open(name); err == nil {
		file.Close()
		return "that file is in loaders/, and stands in the place of the daemon's own; remove it"
	}
	if e.HTTPOff {
		return "this daemon runs with --http off"
	}
	if !offer.Server.IsValid() {
		return "it cannot reach the boot port: check the firewall and --advertise"
	}
	return fmt.Sprintf("it cannot reach %s: check the firewall and --advertise", e.URL(offer.Server))
}
