package decision

import (
	"cmp"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/profiles"
)

// Firmware is what the machine is taken for. Its record wins, since some firmware makes a wrong claim.
func (d *Decision) Firmware(claimed api.Firmware) api.Firmware {
	if d.Machine == nil {
		return claimed
	}
	return cmp.Or(d.Machine.Firmware, claimed)
}

// LoaderFor names the file that firmware is given, or is "" if there is none for it.
func (d *Decision) LoaderFor(firmware api.Firmware, loaders *ipxe.Loaders) string {
	if d.Machine != nil && d.Machine.Loader != "" {
		return d.Machine.Loader
	}
	// A profile's shim trusts that profile's kernel, and not the agent's.
	if standard := loaders.Default(firmware); d.Profile == profiles.Agent && ipxe.LeadsToGRUB(standard) && ipxe.SecondStage(d.Loader) != "" {
		return standard
	}
	return loaders.Suited(d.Loader, firmware)
}
