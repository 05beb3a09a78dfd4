package explain

import (
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/fence"
	"github.com/firesteel/firesteel/server/internal/render"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

var macs = []api.MAC{{2, 0, 0, 0, 0, 1}}

// play records a story such as "uefi lease 4011 loader!", in which ! marks a failure and ... a long pause.
func play(t *testing.T, story string) *Explainer {
	loaders := t.TempDir()
	WriteFile(t, filepath.Join(loaders, "l.efi"), "loader")
	for _, name := range []string{"shimx64.efi", "grubx64.efi", "own/grub.cfg"} {
		WriteFile(t, filepath.Join(loaders, name), "loader")
	}
	e := &Explainer{Fence: new(fence.Fence), Timeline: timeline.New(), Site: render.Site{Loaders: ipxe.NewLoaders(loaders, nil)}, URL: func(netip.Addr) string { return "http://s" }}
	offers := map[string]timeline.Offer{
		"bios": {Firmware: api.BIOS, File: "l.efi"}, "uefi": {Firmware: api.UEFI, File: "l.efi"}, "4011": {Firmware: api.UEFI, File: "l.efi", BootPort: true},
		"limited": {Firmware: api.BIOS, File: "l.efi", Limited: true}, "absent": {Firmware: api.BIOS, File: "absent.efi"}, "ipxe": {Script: true},
		"ours": {Firmware: api.UEFI, File: "shimx64.efi", Leasing: true}, "proxied": {Firmware: api.UEFI, File: "shimx64.efi", BootPort: true},
		"http": {Firmware: api.UEFI, File: "http://s/loaders/shimx64.efi"}, "pi": {Firmware: api.UEFIARM64, Claimed: api.BIOS, File: "l.efi", Leasing: true},
	}
	plans := map[string]*render.Plan{
		"script": {Kernels: []string{"kernel"}, Initrds: []string{"initrd"}, Config: true}, "local": nil,
		"plain": {Kernels: []string{"kernel"}}, "remote": {Unseen: true, Config: true},
	}
	for word := range strings.FieldsSeq(story) {
		if time.Sleep(time.Second); word == "..." {
			time.Sleep(5 * time.Minute)
			continue
		}
		name, failed := strings.CutSuffix(word, "!")
		event := timeline.NewEvent(api.Step(name), &api.Machine{Meta: api.Meta{Name: "n1"}}, macs[0], netip.Addr{}, time.Now())
		event.Failed, event.Message, event.Asset = failed, "the message of "+word, name
		if offer, ok := offers[name]; ok {
			offer.Server = netip.MustParseAddr("192.0.2.10")
			event.Step, event.Offer = api.StepOffer, &offer
		} else if plan, ok := plans[name]; ok {
			event.Step, event.Plan, event.Asset = api.StepScript, plan, ""
		} else if name == "grub" {
			event.Step, event.Plan, event.Asset, event.Loader = api.StepScript, plans["script"], "", render.GRUB
		} else if strings.Contains(name, ".") {
			event.Step = api.StepLoader
		}
		e.Timeline.Record(event)
	}
	return e
}

func TestWhereABootStoppedAndWhy(t *testing.T) {
	const toGRUB = "shimx64.efi grubx64.efi "
	const toIPXE, whole = "uefi lease 4011 loader ipxe lease router ", "ipxe lease script kernel initrd config "
	for story, want := range map[string]string{
		"uefi uefi uefi uefi ...":                  `stopped at offer: it was offered l.efi 4 times and never took it up: either .* next-server 192.0.2.10 and filename "l.efi"`,
		"uefi ... uefi ...":                        "stopped at offer: it was offered l.efi once",
		"uefi lease ...":                           "stopped at offer: .* UDP 4011",
		"uefi lease 4011 ...":                      "stopped at offer: .* TFTP",
		"bios lease ...":                           "stopped at offer: .* TFTP",
		"absent lease ...":                         "stopped at offer: .* absent.efi is missing",
		"uefi lease 4011 loader!":                  "stopped at loader: .* the message of loader!",
		"uefi lease 4011 loader ...":               "stopped at loader: .* Secure Boot",
		"bios lease loader ...":                    "stopped at loader: [^:]*: iPXE lost the network",
		"bios lease loader ipxe ipxe ...":          "stopped at offer: .* the site's DHCP server did not answer",
		toIPXE:                                     "running at offer: ",
		toIPXE + "...":                             "stopped at offer: .* cannot reach http://s",
		toIPXE + "script!":                         "stopped at script: .* the message of script!",
		toIPXE + "script! local":                   "complete at script: it was sent to its own disk",
		toIPXE + "script ...":                      "stopped at script: .* not the kernel",
		toIPXE + "script kernel!":                  "stopped at kernel: .* the message of kernel!",
		toIPXE + "script kernel ...":               "stopped at kernel: .* not the initrd",
		toIPXE + "script kernel initrd":            "running at initrd: ",
		toIPXE + "script kernel initrd ...":        "stopped at initrd: .* the system never asked",
		toIPXE + "plain kernel":                    "complete at kernel: ",
		toIPXE + "remote ...":                      "stopped at script: .* does not see",
		"bios lease loader loader! " + whole:       "complete at config: ",
		"ipxe script kernel initrd config! config": "complete at config: ",
		whole + "lookup ... lookup":                "complete at config: ",
		whole + "file!":                            "stopped at file: ",
		whole + "uefi ...":                         "stopped at offer: it was offered l.efi once",
		whole + "script ...":                       "stopped at script: ",
		"script kernel! " + whole:                  "complete at config: ",
		"ignored ignored":                          "stopped at ignored: it asked to boot 2 times",
		strings.Repeat("limited lease loader ", 4): "stopped at loader: it loads the loader again and again",

		"ours ours ...":                      "stopped at offer: it was offered an address .* 2 times.* another DHCP server",
		"ours lease!":                        "stopped at lease: .* the message of lease!",
		"ours lease ...":                     "stopped at offer: .* TFTP",
		"pi lease loader ...":                "stopped at loader: .* its firmware says bios and its record says uefi-arm64",
		"http ...":                           "stopped at offer: .* doctor --snippet",
		"http lease ...":                     "stopped at offer: .* cannot reach http://s.* only HTTPS",
		"ours lease shimx64.efi ...":         "stopped at loader: .* never asked for grubx64.efi: the firmware refused the shim",
		"ours lease " + toGRUB + "...":       "stopped at loader: [^:]*: the shim refused this GRUB",
		"proxied " + toGRUB + "...":          "stopped at loader: .* `dhcp-boot=,,192.0.2.10`",
		"http lease " + toGRUB + "...":       "stopped at loader: .* this GRUB has no HTTP",
		"ours " + toGRUB + "own/grub.cfg":    "running at loader: .* remove it",
		"ours " + toGRUB + "grub/grub.cfg":   "running at loader: .* cannot reach http://s",
		"ours " + toGRUB + "grub kernel ...": "stopped at kernel: GRUB fetched the kernel, .* each shim trusts only",
	} {
		synctest.Test(t, func(t *testing.T) {
			e := play(t, story)
			d := e.diagnose(splitBoots(e.Timeline.Of(macs)))
			progress := e.Progress(macs)
			got := string(progress.State) + " at " + string(progress.Step) + ": " + d.summary + ": " + d.cause
			if !regexp.MustCompile("^" + want).MatchString(got) {
				t.Errorf("%s\n got: %s\nwant: %s", story, got, want)
			}
		})
	}
}

func TestAnAbandonedTransferThatFailsLateSpoilsNoBoot(t *testing.T) {
	for _, step := range []api.Step{api.StepLoader, api.StepKernel} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			e := play(t, "bios lease loader ipxe script kernel initrd config")
			late := timeline.NewEvent(step, &api.Machine{Meta: api.Meta{Name: "n1"}}, macs[0], netip.Addr{}, began.Add(2500*time.Millisecond))
			if late.Failed = true; step == api.StepKernel { // from the boot before
				late.DurationMS += 60_000
			}
			e.Timeline.Record(late)
			Equal(t, string(step), e.Progress(macs).State, api.BootComplete)
		})
	}
}

func TestALongDownloadIsNoStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := play(t, "script kernel ...")
		done := e.Timeline.Downloading(macs[0])
		Equal(t, "during it", e.Progress(macs).State, api.BootRunning)
		done()
		Equal(t, "after it", e.Progress(macs).State, api.BootStopped)
	})
}
