package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/agentwire"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/boothttp"
)

const (
	imageProfile = `kind: Profile
name: system
install: {image: /assets/system.raw, disk: {smallest: true}}
ignition: |
  variant: flatcar
  version: 1.0.0
  storage:
    files: [{path: /etc/hostname, contents: {inline: {{ .Name | quote }}}}]
`
	ownInstaller = "kind: Profile\nname: system\ninstall: {}\nboot: {kernel: /assets/system.raw, args: ['done={{ .ReportURL }}']}\n"
	hardware     = `{"boot": "1", "hardware": {"vendor": "Acme", "arch": "amd64", "firmware": "uefi", "cpus": 16, "memoryBytes": 68719476736,
		"disks": [{"path": "/dev/sda", "serial": "S1"}, {"path": "/dev/sdb", "removable": true}],
		"nics": [{"mac": "52:54:00:aa:00:01"}, {"mac": "52:54:00:aa:00:07"}, {"mac": "52:54:00:aa:00:08"}]}}`
)

func node(number int, more string) string {
	return fmt.Sprintf("---\nkind: Machine\nname: node%d\nmacs: [52:54:00:aa:00:0%[1]d]\nprofile: system\nlabels: {rack: r1}\n%s\n", number, more)
}

// startInstaller starts a daemon that has the agent and an image, and applies resources.
func startInstaller(t *testing.T, resources string, configure ...func(*Config)) *daemon {
	t.Helper()
	config := testConfig(t.TempDir())
	for _, change := range configure {
		change(&config)
	}
	d := start(t, config)
	for _, name := range []string{"agent/amd64/vmlinuz", "agent/amd64/initrd.img", "system.raw"} {
		d.writeAsset(name, "abc")
	}
	d.mustApply(resources)
	return d
}

// order gives node1 a verb, with any options after a ?.
func (d *daemon) order(verb string) reply {
	d.t.Helper()
	return d.api("POST", "/api/v1/machines/node1/"+verb, "")
}

func (d *daemon) machine(name string) *api.Machine {
	d.t.Helper()
	resource, err := d.client.Get(d.t.Context(), api.KindMachine, name)
	Must(d.t, err)
	return resource.(*api.Machine)
}

// await waits until node1's status fits.
func (d *daemon) await(fits func(*api.MachineStatus) bool) *api.MachineStatus {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if status := d.machine("node1").Status; fits(status) {
			return status
		} else if time.Now().After(deadline) {
			d.t.Fatalf("it stays at %+v, with %+v", status, status.Attempt)
		}
	}
}

func idle(status *api.MachineStatus) bool { return status.Attempt == nil && status.Pending == "" }

var reportArgument = regexp.MustCompile(agentwire.KernelArgument + `=(\S+)`)

// netboot fetches mac's script as iPXE does, and returns the report URL in it.
func (d *daemon) netboot(mac string) string {
	d.t.Helper()
	return reportArgument.FindStringSubmatch(d.boot("/ipxe?mac="+mac, asIPXE).is(d.t, 200, agentwire.KernelArgument).body)[1]
}

func (d *daemon) startAgent(url string) (job agentwire.Job) {
	d.t.Helper()
	Must(d.t, json.Unmarshal([]byte(d.send("POST", url+"/start", hardware).is(d.t, 200).body), &job))
	return job
}

func (d *daemon) goesToDisk(mac string) {
	d.t.Helper()
	d.boot("/ipxe?mac="+mac, asIPXE).is(d.t, 200, "booting from the local disk")
}

func TestAnInstallIsConfirmedPinnedAndServedOnce(t *testing.T) {
	d := startInstaller(t, imageProfile+node(1, "disk: {serial: S1}"))
	d.goesToDisk(mac1)
	d.boot("/ignition?mac="+mac1).is(t, 404, "installed only by `firesteel provision`")
	d.order("provision").is(t, 409, "node1", `erasing the disk with serial \"S1\"`, "confirm=true")
	d.order("provision?dryRun=true").is(t, 200, `"needsConfirm":true`)
	d.goesToDisk(mac1)

	d.order("provision?confirm=true").is(t, 200, `"phase":"provisioning"`, "boot from the network")
	d.order("provision?confirm=true").is(t, 200, "already under way")
	Contains(t, fmt.Sprint(d.mustApply(node(1, "disk: {serial: OTHER}")).Warnings), "does not reach the open attempt", `"S1"`)
	d.order("provision?confirm=true").is(t, 409, `serial \"S1\"`, "cancel it")
	Contains(t, fmt.Sprint(d.mustApply(strings.ReplaceAll(imageProfile, "/etc/hostname", "/etc/edited")).Warnings), "keep revision 1")
	d.stop()
	d = start(t, d.config)
	url := d.netboot(mac1)
	job := d.startAgent(url)
	Equal(t, "the disk", job.Disk.Serial, "S1")
	Equal(t, "the digest of abc", job.SHA256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
	Contains(t, job.Ignition, "/etc/hostname", url+"/booted")
	d.send("GET", url, "").is(t, 405, "POST")
	d.send("POST", url+"x", "").is(t, 410)
	for range 2 {
		d.send("POST", url+"/done", `{"disk": {"path": "/dev/sda", "serial": "S1"}}`).is(t, 200)
		d.goesToDisk(mac1)
	}
	d.send("POST", url+"/start", hardware).is(t, 410)
	Equal(t, "before its first boot", d.machine("node1").Status.Phase, api.PhaseProvisioning)
	d.send("POST", url+"/booted", "").is(t, 200, "ok")
	status := d.machine("node1").Status
	Equal(t, "what is installed", fmt.Sprint(status.Phase, " ", status.Installed.Revision), "provisioned 1")

	// Neither a board swap, nor a profile that loses its install, changes what is on the disk.
	d.mustApply(strings.Replace(rack, "name: worker", "name: system", 1)[:strings.Index(rack, "---")] +
		"---\nkind: Machine\nname: node1\nmacs: [52:54:00:bb:00:01]\nprofile: system\nbmc: {url: 'wol://127.0.0.1'}")
	d.goesToDisk("52:54:00:bb:00:01")
	Equal(t, "its disk", d.machine("node1").Status.Installed.Disk.Serial, "S1")
	d.order("release?wipe=true&dryRun=true").is(t, 200, `erasing the disk with serial \"S1\"`)
	d.stop()
	Lacks(t, d.log.String(), url[strings.LastIndex(url, "/")+1:])
}

func TestAnInstallerOfOnesOwnReportsWithCurl(t *testing.T) {
	d := startInstaller(t, ownInstaller+node(1, ""))
	d.order("provision?confirm=true").is(t, 200, "whatever its installer picks")
	url := d.netboot(mac1)
	d.send("POST", url, "status=failed").is(t, 400, "add /failed")
	d.send("POST", url+"/progress", "partitioning\x1b[2J "+url).is(t, 200)
	d.send("POST", url+"/failed", "no mirror\n").is(t, 200)
	Equal(t, "the reason", d.machine("node1").Status.Reason, "no mirror")
	d.send("POST", url, "").is(t, 410)
	d.goesToDisk(mac1)
	d.api("GET", "/api/v1/machines/node1/events", "").is(t, 200, "partitioning [2J http://", "/TICKET")

	d.order("provision?confirm=true").is(t, 200)
	d.send("POST", d.netboot(mac1), "").is(t, 200)
	Equal(t, "with no report from the system", d.machine("node1").Status.Phase, api.PhaseProvisioned)
}

func TestTheInstalledSystemReportsForAnInstallerThatCannot(t *testing.T) {
	d := startInstaller(t, `kind: Profile
name: system
install: {}
boot: {kernel: /assets/system.raw, args: [coreos.inst.install_dev=/dev/vda, 'coreos.inst.ignition_url={{ .ConfigURL }}']}
ignition: "{variant: fcos, version: 1.0.0}"
`+node(1, ""))
	d.order("provision?confirm=true").is(t, 200)
	url := d.netboot(mac1)
	Equal(t, "its tries", d.await(func(s *api.MachineStatus) bool { return s.Attempt.Tries == 1 }).Attempt.MaxTries, 1)
	d.boot("/ignition?mac="+mac1).is(t, 200, url+"/booted")
	d.send("POST", url+"/booted", "").is(t, 200)
	Equal(t, "its phase", d.machine("node1").Status.Phase, api.PhaseProvisioned)
}

func TestAConfigWithASecretNeedsTheTicketOfAnOpenAttempt(t *testing.T) {
	const marker = "s3cret-marker"
	profile := strings.Replace(imageProfile, ".Name", `secret "s" "k"`, 1)
	profile = strings.Replace(profile, "disk:", `beforeReboot: ['echo {{ secret "s" "k" }}'], disk:`, 1)
	d := startInstaller(t, profile+node(1, "")+node(2, "")+"---\nkind: Secret\nname: s\ndata: {k: "+marker+"}")
	config := "/ignition?mac=" + mac1
	d.boot(config).is(t, 403, "ticket")
	d.api("GET", "/api/v1/machines/node1/render/ignition", "").is(t, 200, marker)
	d.api("POST", "/api/v1/commands/provision?confirm=true", "selector: rack=r1").is(t, 200)
	url, other := d.netboot(mac1), d.netboot("52:54:00:aa:00:02")
	ticketed := config + "&ticket=" + url[strings.LastIndex(url, "/")+1:]
	d.boot(ticketed, asIgnition).is(t, 200, marker)
	d.boot(config, asIgnition).is(t, 403, "ticket")
	d.boot(config+"&ticket="+other[strings.LastIndex(other, "/")+1:]).is(t, 403)
	job := d.startAgent(url)
	Equal(t, "the commands", fmt.Sprint(job.BeforeReboot, job.Confidential), "[echo "+marker+"] true")
	d.send("POST", url, "").is(t, 200)
	d.boot(ticketed).is(t, 403)

	_, err := d.apply(strings.Replace(ownInstaller, ".ReportURL", `secret "s" "k"`, 1))
	Fails(t, err, "exposeSecrets")
	shown := d.api("GET", "/api/v1/machines", "").body + d.api("GET", "/api/v1/events", "").body
	d.stop()
	Lacks(t, shown+d.log.String()+readFile(t, d.data.path(inventoryFile)), marker)
	Lacks(t, shown, ticketed[len(ticketed)-26:])
}

func TestAProtectedMachineRefusesAndEndsItsAttempt(t *testing.T) {
	d := startInstaller(t, imageProfile+node(1, "")+node(2, ""))
	d.order("provision?confirm=true").is(t, 200)
	url := d.netboot(mac1)
	Contains(t, fmt.Sprint(d.mustApply(node(1, "protected: true\nbmc: {url: 'exec://pdu'}")).Warnings), "cancels the work under way")
	d.send("POST", url+"/start", hardware).is(t, 410)
	d.goesToDisk(mac1)
	for _, verb := range []string{"provision", "release", "inspect", "power/on", "power/off", "power/soft", "power/cycle"} {
		d.order(verb+"?confirm=true").is(t, 409, "protected")
	}
	d.api("POST", "/api/v1/commands/provision?confirm=true", `{"machines": ["node2", "node1"]}`).is(t, 409, "nothing was changed")
	Equal(t, "the other machine", d.machine("node2").Status.Phase, api.PhaseAvailable)
	d.api("DELETE", "/api/v1/machines/node1", "").is(t, 409, "--force")
}

func TestACommandDoesOnlyWhatWasShown(t *testing.T) {
	d := startInstaller(t, imageProfile+node(1, "")+node(2, ""))
	d.order("adopt").is(t, 200)
	provision := func(options api.CommandOptions) (api.CommandResult, error) {
		return d.client.Command(t.Context(), api.VerbProvision, api.Targets{Selector: "rack"}, options)
	}
	shown, err := provision(api.CommandOptions{DryRun: true})
	Must(t, err)
	Equal(t, "a machine in service", shown.Effects[0].Outcome, api.Skipped)
	for _, meanwhile := range []string{node(3, ""), node(2, "disk: {serial: X}"), strings.Replace(imageProfile, "disk:", "wipeOtherDisks: true, disk:", 1)} {
		d.mustApply(meanwhile)
		_, err = provision(api.CommandOptions{Confirm: true, Plan: shown.Plan})
		Fails(t, err, "changed since this was planned")
		shown, err = provision(api.CommandOptions{DryRun: true})
		Must(t, err)
	}
	_, err = provision(api.CommandOptions{Confirm: true, Plan: shown.Plan, Stagger: api.Duration(time.Minute)})
	Must(t, err)
	Equal(t, "the stagger", d.inventory.View().State("node2").Work.Stagger, api.Duration(time.Minute))
	Equal(t, "the machine in service", d.machine("node1").Status.Phase, api.PhaseProvisioned)
	for body, want := range map[string]string{"": "does not mean all", "selector: ' '": "does not mean all", "wipe: true": "options go in the query"} {
		d.api("POST", "/api/v1/commands/release?confirm=true", body).is(t, 400, want)
	}
	d.order("cancel?wipe=true").is(t, 400, "cancel has no option wipe")
}

func TestADeadlineEndsAnAttemptWithWhereItsBootStopped(t *testing.T) {
	d := startInstaller(t, strings.Replace(imageProfile, "disk:", "timeout: 1s, disk:", 1)+node(1, ""))
	d.order("provision?confirm=true").is(t, 200)
	d.netboot(mac1)
	Contains(t, d.await(idle).Reason, "no report within 1s", "iPXE fetched its script, and not the kernel")
}

func TestAnInstallerIsNotMadeToBootEachTimeByAccident(t *testing.T) {
	const boot = "kind: Profile\nname: system\nboot: {kernel: /assets/system.raw}\n"
	d := startInstaller(t, boot+"install: {}\n"+node(1, ""))
	_, err := d.apply(boot)
	Fails(t, err, "every network boot of node1", "--yes")
	d.goesToDisk(mac1)
	d.api("POST", "/api/v1/apply?confirm=true", boot).is(t, 200)
}

func TestAMachineIsNotErasedThroughAPortThatIsListedAsAnother(t *testing.T) {
	d := startInstaller(t, imageProfile+node(1, "protected: true"), func(c *Config) { c.Discover = true })
	d.startAgent(d.netboot(strangerMAC))
	d.api("POST", "/api/v1/machines/"+strangerMAC+"/accept", "").is(t, 409, `of machine \"node1\"`)
	d.mustApply(node(7, ""))
	d.api("POST", "/api/v1/machines/node7/provision?confirm=true", "").is(t, 200)
	d.send("POST", d.netboot(strangerMAC)+"/start", hardware).is(t, 422, `of machine "node1"`)
	Equal(t, "its phase", d.machine("node7").Status.Phase, api.PhaseFailed)
}

func TestAnAssetWithAnotherDigestFailsBeforeTheDiskIsTouched(t *testing.T) {
	d := startInstaller(t, strings.Replace(imageProfile, "disk:", "sha256: "+strings.Repeat("ab", 32)+", disk:", 1)+node(1, ""))
	d.order("adopt").is(t, 200)
	d.order("provision?confirm=true").is(t, 200)
	d.send("POST", d.netboot(mac1)+"/start", hardware).is(t, 422)
	reason := d.machine("node1").Status.Reason
	Contains(t, reason, "ba7816bf", "abababab", "nothing was erased")
	Equal(t, "the likely cause", d.explainAfter("node1", 1).Cause, reason)
	d.api("POST", "/api/v1/commands/release", "selector: rack").is(t, 409, "may be in service")
}

func TestApplyWarnsOfSlipsThatWouldShowOnlyLater(t *testing.T) {
	d := startInstaller(t, node(1, "protected: true")+"---\n"+imageProfile)
	d.writeAsset("system.raw", "QFI\xfb\x00\x00\x00\x03")
	Contains(t, fmt.Sprint(d.mustApply(node(1, "")).Warnings), "no longer protected", "qemu-img convert")
}

func TestAMachineChoosesItsWayToItsDisk(t *testing.T) {
	d := startInstaller(t, imageProfile)
	const sanboot = "sanboot --no-describe --drive 0x80 ||\nexit 1\n"
	for way, want := range map[string]string{"": "iseq ${platform} efi && exit 1 ||\n" + sanboot, "sanboot": sanboot, "exit": "exit 1\n", "exit-ok": "exit 0\n"} {
		d.mustApply(node(1, "localBoot: "+way))
		_, got, _ := strings.Cut(d.boot("/ipxe?mac="+mac1).body, "local disk\n")
		Equal(t, "localBoot: "+way, got, want)
	}
}

func TestAForcedDeleteContactsNoBMCAndLeavesNothing(t *testing.T) {
	d := startInstaller(t, imageProfile+node(1, ""))
	d.order("provision?confirm=true").is(t, 200)
	url := d.netboot(mac1)
	_, err := d.client.Delete(t.Context(), api.KindMachine, "node1", client.DeleteOptions{})
	Fails(t, err, "its install is under way")
	warnings, err := d.client.Delete(t.Context(), api.KindMachine, "node1", client.DeleteOptions{Force: true})
	Must(t, err)
	Contains(t, fmt.Sprint(warnings), "may still be running")
	d.mustApply(node(1, ""))
	d.send("POST", url+"/start", hardware).is(t, 410)
	d.goesToDisk(mac1)
}

func TestACancelReachesARequestThatWasDecidedBeforeIt(t *testing.T) {
	d := startInstaller(t, ownInstaller+node(1, ""))
	d.order("provision?confirm=true").is(t, 200)
	routes := boothttp.New(boothttp.Config{
		Inventory: d.inventory, Timeline: d.timeline, Site: d.site, Discovered: d.discovered, Releases: d.releases,
		URL: func(netip.Addr) string { // which is asked between the decision and the rendering
			d.order("cancel")
			return d.bootURL()
		},
	})
	reply := httptest.NewRecorder()
	ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, d.addresses.HTTP)
	routes.ServeHTTP(reply, httptest.NewRequestWithContext(ctx, http.MethodGet, "/ipxe?mac="+mac1, nil))
	Contains(t, reply.Body.String(), "booting from the local disk")
}
