package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/agentwire"
	"github.com/firesteel/firesteel/internal/etcdsim"
	"github.com/firesteel/firesteel/internal/kubesim"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
)

// sharedSite is a real etcd, for daemons that each have a link of their own.
type sharedSite struct {
	*etcdsim.Etcd
	t     *testing.T
	links map[*daemon]*etcdsim.Link
}

func newSharedSite(t *testing.T, flags ...string) *sharedSite {
	t.Parallel()
	return &sharedSite{etcdsim.Start(t, flags), t, map[*daemon]*etcdsim.Link{}}
}

// join returns once the daemon stands for leader, so the first leads.
func (s *sharedSite) join(configure ...func(*Config)) *daemon {
	s.t.Helper()
	config, link := testConfig(s.t.TempDir()), s.NewLink()
	for _, change := range configure {
		change(&config)
	}
	config.Store.URL = "etcd://" + link.Address
	for other := range s.links {
		WriteFile(s.t, filepath.Join(config.DataDir, keyFile), other.data.key)
	}
	for _, name := range []string{"agent/amd64/vmlinuz", "agent/amd64/initrd.img", "system.raw", "vmlinuz", "initrd.img"} {
		WriteFile(s.t, filepath.Join(config.DataDir, assetsFolder, name), "abc")
	}
	d := start(s.t, config)
	s.links[d] = link
	d.eventually("it stands", func() bool { return strings.Contains(d.api("GET", "/api/v1/daemons", "").body, d.bootURL()+`"`) })
	return d
}

func (s *sharedSite) mend(d *daemon) {
	s.links[d].Mend()
	d.eventually("it is ready", func() bool { return d.api("GET", "/readyz", "").status == 200 })
}

// at is a URL of one daemon's, at another.
func at(d *daemon, url string) string { return d.bootURL() + "/" + strings.SplitN(url, "/", 4)[3] }

func (d *daemon) story(machine string) string {
	var page api.List[api.Event]
	Must(d.t, json.Unmarshal([]byte(d.api("GET", "/api/v1/machines/"+machine+"/events", "").is(d.t, 200).body), &page))
	var lines []string
	for _, event := range page.Items {
		lines = append(lines, fmt.Sprint(event.Time, event.Step, event.Message))
	}
	return strings.Join(lines, "\n")
}

func TestAnInstallGoesOnAtWhicheverDaemon(t *testing.T) {
	var told LogBuffer
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&told, r.Body) }))
	t.Cleanup(receiver.Close)
	site, tell := newSharedSite(t), func(c *Config) { c.Webhook = receiver.URL }
	a, b := site.join(tell), site.join(tell)
	a.mustApply(imageProfile + node(1, ""))
	b.order("provision?confirm=true").is(t, 200)
	a.order("provision?confirm=true").is(t, 200, "already under way")
	a.eventually("it knows the other", func() bool { return len(a.data.etcd.LastDaemons()) == 2 })
	a.boot("/ipxe?mac="+mac1).is(t, 200, agentwire.OthersArgument+"="+b.bootURL())
	url := a.netboot(mac1)
	Contains(t, b.startAgent(at(b, url)).Ignition, at(b, url)+"/booted || ", url+"/booted")
	a.send("POST", url, "").is(t, 200)
	b.goesToDisk(mac1)
	b.send("POST", at(b, url)+"/booted", "").is(t, 200)
	Equal(t, "its phase", a.machine("node1").Status.Phase, api.PhaseProvisioned)

	late := site.join()
	a.eventually("each has the whole timeline", func() bool {
		return strings.Contains(a.story("node1"), "it is provisioned") && a.story("node1") == b.story("node1") && a.story("node1") == late.story("node1")
	})
	Contains(t, late.story("node1"), "boot the profile system", "the agent has started", "the installer is done", "the local disk")
	Equal(t, "the last boot", late.explainAfter("node1", 0).Summary, "the installed system has booted")

	a.boot("/ipxe?mac=52:54:00:aa:00:09", asIPXE).is(t, 404)
	b.boot("/ipxe?mac=52:54:00:aa:00:09", asIPXE).is(t, 404)
	b.boot("/ipxe?mac=52:54:00:aa:00:0a", asIPXE).is(t, 404)
	late.eventually("it lists the strangers", func() bool { return late.names("") == "discovered-525400aa0009 discovered-525400aa000a node1" })
	late.api("DELETE", "/api/v1/machines/52:54:00:aa:00:09", "").is(t, 204)
	a.eventually("one is gone", func() bool { return a.names("") == "discovered-525400aa000a node1" })
	a.eventually("the webhook was told", func() bool { return strings.Count(told.String(), `"to":`) >= 4 })
	for phase, want := range map[api.Phase]int{api.PhaseProvisioning: 1, api.PhaseProvisioned: 1, api.PhaseDiscovered: 2} {
		Equal(t, "messages of "+string(phase), strings.Count(told.String(), fmt.Sprintf(`"to":%q`, phase)), want)
	}
	Lacks(t, a.log.String()+b.log.String(), "level=ERROR", "no longer leads")
}

func TestEveryKindOfRecordReachesTheOtherDaemon(t *testing.T) {
	site := newSharedSite(t)
	a, b := site.join(), site.join()
	same := func(after string) {
		t.Helper()
		fresh := site.join()
		defer fresh.stop()
		for _, path := range []string{"secrets", "profiles", "profiles/system/revisions", "pools", "claims/me", "tokens", "audit?limit=1000"} {
			want := fresh.api("GET", "/api/v1/"+path, "").body
			for _, d := range []*daemon{a, b} {
				Equal(t, path+" after "+after, d.api("GET", "/api/v1/"+path, "").body, want)
			}
		}
		for _, d := range []*daemon{a, b} {
			view, want := d.inventory.View(), fresh.inventory.View()
			Equal(t, "the cluster's keys", view.ClusterID("prod"), want.ClusterID("prod"))
			for number := 1; number <= 4; number++ {
				mac := fmt.Sprint("52:54:00:aa:00:0", number)
				path := "/api/v1/machines/" + mac + "/render/ignition"
				Equal(t, path+" after "+after, strings.Contains(d.api("GET", path, "").body, "s3cret"), strings.Contains(fresh.api("GET", path, "").body, "s3cret"))
				Equal(t, mac+"'s ETag", d.api("GET", "/api/v1/machines/"+mac, "").header.Get("ETag"), fresh.api("GET", "/api/v1/machines/"+mac, "").header.Get("ETag"))
			}
			Equal(t, "members", d.members(), fresh.members())
		}
	}
	a.confirm(poolProfile + spares(4) + pool("replicas: 1") + "---\nkind: Secret\nname: s\ndata: {k: v}\n")
	b.install("node1")
	b.mustClaim("me", anyMachine)
	a.mustApply(secondRelease + kubeadmCluster(kubesim.FreeAddress(t), "1.34.3", 0, 0))
	onCall := a.token("on-call", api.RoleViewer)
	b.api("GET", "/api/v1/whoami", "", onCall).is(t, 200)
	same("additions")

	b.api("DELETE", "/api/v1/tokens/on-call", "").is(t, 200)
	a.api("GET", "/api/v1/whoami", "", onCall).is(t, 401, "revoked")
	b.mustApply(strings.NewReplacer("00:03", "00:04", "00:04", "00:03").Replace(spare(3, "") + spare(4, "")))
	Equal(t, "the owner of a swapped MAC", a.machine("52:54:00:aa:00:03").Name, "node4")
	a.handBack("me")
	for _, path := range []string{"secrets/s", "clusters/prod", "pools/web", "machines/node3"} {
		b.api("DELETE", "/api/v1/"+path+"?confirm=true", "").is(t, 204)
	}
	same("deletions")
}

func TestTwoDaemonsNeverClaimOneMachineTwice(t *testing.T) {
	site := newSharedSite(t)
	daemons := []*daemon{site.join(), site.join()}
	daemons[0].mustApply(poolProfile + spares(9))
	var claiming sync.WaitGroup
	var mu sync.Mutex
	owners, refused := map[string]int{}, 0
	for i := range 14 {
		claiming.Go(func() {
			machine, err := daemons[i%2].claim(fmt.Sprint("owner", i), anyMachine)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				owners[machine]++
			} else if refused++; !strings.Contains(err.Error(), "available") {
				t.Error(err)
			}
		})
	}
	claiming.Wait()
	Equal(t, fmt.Sprint("machines claimed, in ", owners), len(owners), 9)
	Equal(t, "refusals", refused, 5)
}

func TestADaemonWithoutEtcdServesNoInstallerAndTakesNoWrite(t *testing.T) {
	site := newSharedSite(t)
	a, b := site.join(), site.join()
	const live, installed, idle = "52:54:00:aa:00:05", "52:54:00:aa:00:03", "52:54:00:aa:00:04"
	b.mustApply(imageProfile + node(1, "") + node(3, "") + node(4, "") + "---\n" + strings.NewReplacer("node1", "live", mac1+", 52:54:00:aa:00:02", live).Replace(rack))
	b.api("POST", "/api/v1/machines/node3/adopt", "").is(t, 200)
	b.order("provision?confirm=true").is(t, 200)
	url := b.netboot(mac1)
	ticket := filepath.Base(url)
	viewer := b.logIn(api.RoleViewer)
	Lacks(t, viewer.get("/").is(t, 200).body, "last view")

	site.links[b].Cut()
	a.order("cancel").is(t, 200)
	b.goesToDisk(mac1) // before it has noticed
	b.api("GET", "/readyz", "").is(t, 503, "etcd is unreachable", "diskless and local boots")
	b.api("GET", "/healthz", "").is(t, 200)
	b.boot("/grub?mac="+mac1).is(t, 200, "local disk")
	b.boot("/ignition?mac="+mac1+"&ticket="+ticket).is(t, 503, "cannot use etcd")
	b.boot("/nocloud/"+mac1+"/"+ticket+"/user-data").is(t, 503)
	b.send("POST", url+"/start", hardware).is(t, 503, "cannot use etcd")
	b.boot("/ipxe?mac="+live, asIPXE).is(t, 200, "/assets/vmlinuz")
	b.boot("/ignition?mac="+live, asIgnition).is(t, 200, "/etc/hostname")
	b.goesToDisk(installed)
	b.goesToDisk(idle)
	explanation := b.explainAfter("node1", 0)
	Equal(t, "explain agrees", explanation.Action, api.ActionLocal)
	Contains(t, fmt.Sprint(explanation.Reasons, explanation.Problems), "cannot use etcd", "last view")
	var notice string
	noticing, err := client.New("http://"+b.addresses.API.String(), b.data.token, client.WithStaleNotice(func(cause string) { notice = cause }))
	Must(t, err)
	_, err = noticing.Get(t.Context(), api.KindMachine, "node3")
	Must(t, err)
	Contains(t, notice, "last view")
	viewer.get("/").is(t, 200, "node3", "last view")
	b.measures(map[string]float64{"store_reachable": 0, "leader": 0})
	a.measures(map[string]float64{"store_reachable": 1, "leader": 1})
	for _, write := range []string{"POST apply", "POST apply?dryRun=true", "POST machines/node4/adopt", "DELETE machines/node4", "POST machines/node4/power/on", "DELETE tokens/any"} {
		method, path, _ := strings.Cut(write, " ")
		b.api(method, "/api/v1/"+path, map[bool]string{true: node(6, "")}[strings.HasPrefix(path, "apply")]).is(t, 503, "etcd cannot be reached")
	}

	a.mustApply(node(7, ""))
	site.Compact()
	site.mend(b)
	Equal(t, "the machines", b.names(""), "live node1 node3 node4 node7")
	b.send("POST", url+"/start", hardware).is(t, 410)
	a.eventually("the other hears of the boots meanwhile", func() bool { return strings.Contains(a.story("live"), "boot the profile worker") })
}

func TestAnInstallerThatDoesNotAskIsGivenItsOneTryOnce(t *testing.T) {
	site := newSharedSite(t)
	a, b := site.join(), site.join()
	a.mustApply("kind: Profile\nname: system\ninstall: {}\nboot: {kernel: /assets/system.raw}\n" + node(1, ""))
	a.order("provision?confirm=true").is(t, 200)
	site.links[b].LoseReply(`"tries":1`, func() {
		a.await(func(status *api.MachineStatus) bool { return status.Attempt.Tries == 1 })
		site.links[b].Cut()
	})
	b.goesToDisk(mac1) // since it cannot tell whether the try is stored
	Equal(t, "the tries that the other knows of", a.machine("node1").Status.Attempt.Tries, 1)
}

// pdu notes each command, and holds the first that asks for the state until the file "go" is there.
const pdu = `#!/bin/sh
cd "$(dirname "$0")"
echo "$FIRESTEEL_VERB" >>commands
case $FIRESTEEL_VERB in
status) until [ -e go ]; do sleep 0.02; done; cat state ;;
*) echo "$FIRESTEEL_VERB" >state ;;
esac
`

func withPDU(t *testing.T, d *daemon) (commands func() string) {
	WriteTree(t, d.data.path(hooksFolder), map[string]string{"pdu": pdu, "state": "on\n", "commands": ""})
	Must(t, os.Chmod(d.data.path("hooks/pdu"), 0o755))
	return func() string { return strings.Join(strings.Fields(readFile(t, d.data.path("hooks/commands"))), " ") }
}

func TestOnlyTheLeaderSwitchesPower(t *testing.T) {
	site := newSharedSite(t)
	a, b := site.join(), site.join()
	atA, atB := withPDU(t, a), withPDU(t, b)
	WriteFile(t, b.data.path("hooks/go"), "")
	b.mustApply(imageProfile + node(1, "bmc: {url: 'exec://pdu'}") + node(2, "bmc: {url: 'exec://pdu'}\nprotected: true"))
	b.api("POST", "/api/v1/machines/node2/power/off", "").is(t, 409, "protected")
	b.order("provision?confirm=true").is(t, 200)
	a.eventually("the leader has begun", func() bool { return atA() == "status" })
	Equal(t, "the other's commands", atB(), "")

	// The leader is between reading the power and cutting it, and has yet to notice that its term is over.
	site.Ctl("del", strings.Fields(site.Ctl("get", "--prefix", "--keys-only", "--sort-by=CREATE", "/firesteel/daemons/"))[0])
	WriteFile(t, a.data.path("hooks/go"), "")
	b.await(func(status *api.MachineStatus) bool { return status.Attempt.Stage == api.StageWaiting })
	Contains(t, atB(), "off", "on")
	a.order("power/off").is(t, 200, `"state":"off"`)
	Equal(t, "the state at the new leader", readFile(t, b.data.path("hooks/state")), "off\n")
	Equal(t, "the former leader's commands", atA(), "status")
}

func TestAnApplyPastOneTransactionIsRefusedWhole(t *testing.T) {
	d := newSharedSite(t).join()
	machines := func(count int) (text string) {
		for i := range count {
			text += fmt.Sprintf("---\n{kind: Machine, name: m%d, macs: ['02:00:00:00:00:%02x']}\n", i, i)
		}
		return text
	}
	d.api("POST", "/api/v1/apply", machines(128)).is(t, 413, "nothing was changed", "129 operations", "--max-txn-ops is 128")
	Equal(t, "the machines", d.names(""), "")
	d.mustApply(machines(127))
	d.api("POST", "/api/v1/commands/adopt", "selector: '!rack'").is(t, 200)
}

func TestEachDaemonFillsItsOwnCacheForAnAttempt(t *testing.T) {
	site := newSharedSite(t)
	publishers, first := startPublishers(t)
	mirrored := func(c *Config) {
		c.OSMirrors = first.OSMirrors
		Must(t, publishers.Trust(filepath.Join(c.DataDir, catalogueFolder)))
	}
	a, b := site.join(mirrored), site.join(mirrored)
	a.mustApply(installedFlatcar + node(1, ""))
	a.order("provision?confirm=true").is(t, 200)
	b.eventually("it has the image, although no machine has asked it", func() bool {
		return b.boot("/os/flatcar/stable/amd64/1.0.0/"+flatcarImage).status == 200
	})
}

func TestAFullEtcdIsToldOfAndOutlived(t *testing.T) {
	site := newSharedSite(t, "--quota-backend-bytes=1000000")
	d := site.join()
	d.mustApply(imageProfile + node(1, ""))
	d.order("provision?confirm=true").is(t, 200)
	var err error
	for i := 0; err == nil; i++ {
		_, err = d.apply(fmt.Sprintf("{kind: Secret, name: filler, data: {k: %s%d}}", strings.Repeat("x", 50_000), i))
	}
	Fails(t, err, "etcd is full", "alarm disarm")
	d.eventually("it has noticed", func() bool { return d.api("GET", "/readyz", "").status == 503 })
	d.goesToDisk(mac1)
	explanation := d.explainAfter("node1", 0)
	Equal(t, "explain agrees", explanation.Action, api.ActionLocal)
	Contains(t, fmt.Sprint(explanation.Problems, (&patient{config: d.config, data: *d.data}).checkEtcd(t.Context())), "[etcd is full", "etcd etcd is full")

	site.Compact()
	site.Ctl("defrag")
	site.Ctl("alarm", "disarm")
	site.mend(d)
	d.startAgent(d.netboot(mac1))
}

func TestADaemonStartsWhileAnotherWrites(t *testing.T) {
	site := newSharedSite(t)
	a := site.join()
	a.mustApply(imageProfile + node(1, "") + node(2, ""))
	a.goesToDisk("52:54:00:aa:00:02")
	// With an event of a machine that is gone, a start reads the inventory again.
	a.eventually("the event is stored", func() bool { return strings.Contains(site.Ctl("get", "--prefix", "--keys-only", "/"), "batch/") })
	a.api("DELETE", "/api/v1/machines/node2", "").is(t, 204)
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			a.api("POST", "/api/v1/apply", node(1, fmt.Sprintf("vars: {n: '%d'}", i)))
		}
	})
	for range 3 {
		late := site.join()
		Equal(t, "the events of the deleted machine", late.story("52:54:00:aa:00:02"), "")
		late.stop()
	}
}

func TestARequestToBootIsNotCountedForALaterAttempt(t *testing.T) {
	waiting := lifecycle.State{Work: &lifecycle.Work{Purpose: api.PurposeInstall, Stage: api.StageWaiting, Opened: time.Now()}}
	Equal(t, "one that was stored late", waiting.Asked(time.Now().Add(-time.Minute)).Work.Stage, api.StageWaiting)
	Equal(t, "one since", waiting.Asked(time.Now()).Work.Stage, api.StageBooting)
}
