package explain

import (
	"fmt"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// diagnosis is what became of a boot.
type diagnosis struct {
	event    *timeline.Event // the furthest step, or the one that failed
	summary  string
	cause    string        // empty for a complete boot
	patience time.Duration // how long the next step may take
}

const (
	// This covers iPXE's 16 s wait for an IPv6 router.
	firmwarePatience  = 30 * time.Second
	kernelPatience    = 3 * time.Minute
	installerPatience = 15 * time.Minute
)

// diagnose looks at the last of boots.
func (e *Explainer) diagnose(boots []boot) diagnosis {
	b := boots[len(boots)-1]
	if failed := b.failure(); failed != nil {
		return diagnosis{event: failed, summary: fmt.Sprintf("the %s step failed", failed.Step), cause: failed.Message}
	}
	d := diagnosis{event: b.furthest(), patience: firmwarePatience}
	switch d.event.Step {
	case api.StepIgnored:
		d.patience = 0
		d.summary = fmt.Sprintf("it asked to boot %s and got no answer", times(b.count(api.StepIgnored)))
		d.cause = "no machine had this MAC at the time; start it again"
	case api.StepOffer:
		d.summary, d.cause = e.afterOffer(b, d.event.Offer)
	case api.StepLoader:
		d.summary, d.cause = e.afterLoader(b)
	case api.StepConfig:
		d.summary = "it fetched its config"
		if script := b.lastStep(api.StepScript); script != nil && script.Plan != nil && script.Plan.Installer {
			d.patience, d.summary = installerPatience, "the installer fetched its files, and has not reported"
			d.cause = "it waits at a question or an error, or is short of memory; see the machine's console"
		}
	case api.StepProgress:
		d.patience, d.summary = installerPatience, "the installer's last word was: "+d.event.Message
		d.cause = "it hangs, or has lost the network; see the machine's console"
	case api.StepReport:
		d.summary = d.event.Message
	case api.StepScript, api.StepKernel, api.StepInitrd:
		afterScript(b, &d)
	default:
		d.summary = fmt.Sprintf("only its %s step was seen", d.event.Step)
		d.cause = "it began to boot before the daemon started or the machine was applied; start it again"
	}
	if d.cause != "" && loadsInCircles(boots) {
		d.patience = 0
		d.summary = "it loads the loader again and again"
		d.cause = "the loader cannot run our scripts: it must be an iPXE with HTTP and bzImage or EFI support; " +
			"remove it from loaders/, or use a stock build"
	}
	return d
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}

func (e *Explainer) afterOffer(b boot, offer *timeline.Offer) (summary, cause string) {
	offers, leased := 0, offer.BootPort
	for _, event := range b {
		if event.Offer != nil && event.Offer.Script == offer.Script {
			offers++
		}
		leased = leased || (offers > 0 && event.Step == api.StepLease)
	}
	setOnSiteServer := fmt.Sprintf("set next-server %s and filename %q on the site's DHCP server, and for the user class iPXE the filename %q",
		offer.Server, offer.File, e.URL(offer.Server)+"/boot.ipxe")
	if !offer.Script && !e.TFTPOff {
		if err := e.Site.Loaders.Check(offer.Loader()); err != nil {
			return "it was offered " + offer.File + " and did not download it", err.Error()
		}
	}
	switch {
	case !leased && offer.Leasing:
		return fmt.Sprintf("it was offered an address and %s %s, and never took them up", offer.File, times(offers)),
			"another DHCP server's offer won, or the reply does not reach it: check any relay, and DHCP snooping on the switch; " +
				"`firesteel doctor --interface NAME` lists the servers that answer"
	case !leased && offer.ByHTTP():
		return fmt.Sprintf("it was offered %s %s and never took it up", offer.File, times(offers)),
			"either the site's DHCP server gave it no address, or its firmware will not combine two offers; " +
				"for the second, `firesteel doctor --snippet dnsmasq` (or isc, or kea) prints what the site's server needs"
	case !leased && offer.Script:
		return fmt.Sprintf("iPXE was offered its script %s and took no address", times(offers)),
			"the site's DHCP server did not answer it; firesteel gives no addresses, so check that one serves this network and has one free"
	case !leased:
		return fmt.Sprintf("it was offered %s %s and never took it up", offer.File, times(offers)),
			"either the site's DHCP server gave it no address, or its firmware will not combine two offers; for the second, " + setOnSiteServer
	}
	summary, cause = e.afterLease(offer, setOnSiteServer)
	return summary, overridden(offer) + cause
}

// afterLease is for a machine that has an address, and did not fetch what it was offered.
func (e *Explainer) afterLease(offer *timeline.Offer, setOnSiteServer string) (summary, cause string) {
	summary = "it was offered " + offer.File + " and did not download it"
	switch {
	case offer.Script && e.HTTPOff:
		return "iPXE was offered its script and did not fetch it", "this daemon runs with --http off"
	case offer.Script:
		return "iPXE was offered its script and did not fetch it",
			fmt.Sprintf("it cannot reach %s: check the firewall and --advertise; or the site's DHCP server names a boot file too, which iPXE prefers",
				e.URL(offer.Server))
	case offer.ByHTTP() && e.HTTPOff:
		return summary, "this daemon runs with --http off"
	case offer.ByHTTP():
		return summary, fmt.Sprintf("it cannot reach %s: check the firewall and --advertise; or its firmware allows only HTTPS", e.URL(offer.Server))
	case e.TFTPOff:
		return summary + " from this daemon", "this daemon runs with --tftp off"
	case offer.Leasing:
		return summary, fmt.Sprintf("a firewall blocks TFTP (UDP 69) to %s, its network's router is wrong, or the loader is too large for this firmware", offer.Server)
	case offer.Firmware != api.BIOS && !offer.BootPort:
		return "it took an address and did not come back on port 4011",
			fmt.Sprintf("a firewall blocks UDP 4011 to %s, or the firmware follows the site's DHCP server alone; for the second, %s", offer.Server, setOnSiteServer)
	}
	return summary,
		fmt.Sprintf("a firewall blocks TFTP (UDP 69) to %s, the site's DHCP server names another boot server, or the loader is too large for this firmware", offer.Server)
}

func afterScript(b boot, d *diagnosis) {
	script := b.lastStep(api.StepScript)
	if script == nil {
		d.summary = "it fetched its " + string(d.event.Step)
		d.cause = "the start of this boot was not seen; start it again"
		return
	}
	loader := script.Loader.String()
	switch {
	case script.Waits:
		d.patience, d.summary = installerPatience, loader+" waits for the files of its OS"
		d.cause = "they are not in the cache yet; `firesteel os list` shows how far they are"
	case script.Plan == nil:
		d.summary = "it was sent to its own disk"
	case !script.Plan.Unseen && b.lastStep(api.StepKernel) == nil:
		d.summary = loader + " fetched its script, and not the kernel"
		d.cause = "it cannot reach the address in the script: check --advertise, and the error on the machine's console"
	case !script.Plan.Unseen && b.missingInitrd(script) != "":
		d.summary = loader + fmt.Sprintf(" fetched the kernel, and not the initrd %s", b.missingInitrd(script))
		d.cause = loader + " refused the kernel: it is for another architecture, has no EFI stub, or is not a kernel at all, such as a saved error page"
		if script.Loader == render.GRUB {
			d.cause = "Secure Boot refused the kernel, since each shim trusts only its own distribution's; or " + d.cause
		}
	case script.Plan.Agent:
		d.patience = kernelPatience
		d.summary = loader + fmt.Sprintf(" fetched its %s, and the agent has not reported", d.event.Step)
		d.cause = "the agent's kernel did not start, has no driver or firmware for this port, or got no address from DHCP; see the machine's console"
	case script.Plan.Installer:
		d.patience = installerPatience
		d.summary = loader + fmt.Sprintf(" fetched its %s, and the installer never asked for its files", d.event.Step)
		d.cause = "the kernel did not start, memory is short, or the installer has no driver or firmware for this port, or got no address from DHCP; see the machine's console"
	case script.Plan.Config:
		d.patience = kernelPatience
		d.summary = loader + fmt.Sprintf(" fetched its %s, and the system never asked for its config", d.event.Step)
		d.cause = "the kernel did not start (it is no kernel for this machine, the initrd does not match it, or memory is short), " +
			"found no network (no driver, or no address from DHCP), or the image has no Ignition or cloud-init; see the machine's console"
		if script.Plan.Unseen {
			d.cause = "a download that this server does not see failed, or " + d.cause
		}
	case script.Plan.Unseen:
		d.summary = loader + " fetched its " + string(d.event.Step) + "; what follows cannot be seen from this server"
	default:
		d.summary = loader + " fetched all its files, and there is no config to fetch"
	}
}

// loadsInCircles spots a loader that is itself too limited, and so is offered itself.
func loadsInCircles(boots []boot) bool {
	const rounds = 3
	if len(boots) <= rounds {
		return false
	}
	last := len(boots) - 1
	for i := last - rounds; i < last; i++ {
		loader, next := boots[i].furthest(), boots[i+1][0]
		if loader.Step != api.StepLoader || loader.Failed || next.Offer == nil || !next.Offer.Limited || next.Time.Sub(loader.Time) > firmwarePatience {
			return false
		}
	}
	return true
}
