package server

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestASiteMovesToEtcdAndBack(t *testing.T) {
	site := newSharedSite(t)
	bmc, _ := startRedfish(t, mac1)
	resources := poolProfile + node(1, bmc+", password: "+bmcPassword+"}") + spare(2, "")
	for i := range 300 { // which no transaction holds, and nor does the end of their attempts
		resources += fmt.Sprintf("---\n{kind: Machine, name: m%d, macs: ['02:00:00:00:%02x:%02x'], profile: system, labels: {many: x}}\n", i, i>>8, i&255)
	}
	alone := startInstaller(t, resources)
	alone.order("trust").is(t, 200, `"updated"`)
	alone.confirm(pool("replicas: 1"))
	alone.install("node2")
	alone.mustApply(secondRelease)
	onCall := alone.token("on-call", api.RoleViewer)
	alone.api("POST", "/api/v1/commands/provision?confirm=true", "selector: many").is(t, 200)
	alone.stop() // which stores the last events
	alone = start(t, alone.config)
	state := func(d *daemon) (text string) {
		for _, path := range []string{"profiles", "profiles/system/revisions", "machines?selector=!many", "tokens"} {
			text += d.api("GET", "/api/v1/"+path, "", onCall, "Authorization: Bearer "+d.data.token).is(t, 200).body
		}
		return text + d.api("GET", "/api/v1/machines/node2", "", onCall).header.Get("ETag") + d.story("node2")
	}
	want, backup, config := state(alone), alone.backUp(), alone.config
	alone.stop()

	config.Store.URL = "etcd://" + site.Address
	into := RestoreOptions{DataDir: config.DataDir, Store: config.Store, DryRun: true}
	_, err := Restore(t.Context(), bytes.NewReader(backup), into)
	Must(t, err)
	Equal(t, "etcd after a dry run", site.Ctl("get", "--prefix", ""), "")
	into.DryRun = false
	result, err := Restore(t.Context(), bytes.NewReader(backup), into)
	Must(t, err)
	Equal(t, "the attempts that were open", result.Attempts, 300)
	a := start(t, config)
	site.links[a] = nil
	b := site.join()
	Equal(t, "at a daemon that never had the files", state(b), want)
	Equal(t, "failed machines", len(strings.Fields(b.inPhase(api.PhaseFailed))), 300)
	b.measures(map[string]float64{"claims_paused": 1})
	b.api("GET", "/api/v1/audit?action=restore", "").is(t, 200, `"done"`)

	b.boot("/ipxe?mac=52:54:00:aa:00:02", asIPXE).is(t, 200)
	a.eventually("the boot is stored", func() bool { return strings.Contains(a.story("node2"), "the local disk") })
	backup = b.backUp()
	b.stop()
	back := testConfig(b.config.DataDir)
	Fails(t, refusalOf(t, back), "was last used with --store")
	restore(t, backup, back.DataDir)
	again := start(t, back)
	Equal(t, "back in bbolt", state(again), state(a))
	again.order("power/on").is(t, 200, `"state":"on"`)
}

func TestARestoreOverASiteKeepsItAndTakesNoTokenBack(t *testing.T) {
	site := newSharedSite(t)
	d := site.join()
	d.mustApply(spare(1, ""))
	onCall, backup := d.token("on-call", api.RoleViewer), d.backUp()
	d.mustApply(spare(2, ""))
	d.api("DELETE", "/api/v1/tokens/on-call", "").is(t, 200)
	restoreInto := func(folder string, backup []byte) (Restoration, error) {
		return Restore(t.Context(), bytes.NewReader(backup), RestoreOptions{DataDir: folder, Store: d.config.Store})
	}
	_, err := restoreInto(t.TempDir(), backup)
	Fails(t, err, "is in use by a daemon", "stop every one")
	d.stop()
	before := site.Revision()
	_, err = restoreInto(d.config.DataDir, backup[:len(backup)/2])
	Fails(t, err)
	Equal(t, "writes for a bad backup", site.Revision(), before)

	result, err := restoreInto(d.config.DataDir, backup)
	Must(t, err)
	d = start(t, d.config)
	Equal(t, "the machines", d.names(""), "node1")
	d.api("GET", "/api/v1/whoami", "", onCall).is(t, 401, "revoked")
	d.stop()

	stranger := startRack(t)
	theirs := stranger.token("theirs", api.RoleAdmin)
	_, err = restoreInto(t.TempDir(), stranger.backUp())
	Fails(t, err, "holds another site", "no way back")
	_, err = restoreInto(d.config.DataDir, stranger.backUp())
	Must(t, err)

	_, err = restoreInto(d.config.DataDir, []byte(readFile(t, result.KeptSite)))
	Must(t, err)
	d = start(t, d.config)
	Equal(t, "the machines after going back", d.names(""), "node1 node2")
	d.api("GET", "/api/v1/whoami", "", theirs).is(t, 401)
}

func TestARolloutTakesStepsThatFitInATransaction(t *testing.T) {
	site := newSharedSite(t)
	resources, names := poolProfile+pool("replicas: 0"), []string{}
	for i := range 200 {
		resources += fmt.Sprintf("---\n{kind: Machine, name: m%d, macs: ['02:00:00:00:00:%02x'], labels: {many: x}}\n", i, i)
		names = append(names, fmt.Sprint("m", i))
	}
	alone := startInstaller(t, resources)
	alone.api("POST", "/api/v1/commands/adopt?pool=web", "selector: many").is(t, 200)
	alone.confirm(pool("replicas: 200"))
	alone.api("POST", "/api/v1/pools/web/rollout/start?confirm=true", "machines: ["+strings.Join(names, ", ")+"]").is(t, 200)
	alone.api("POST", "/api/v1/pools/web/rollout/pause", "").is(t, 200)
	alone.confirm(pool("replicas: 200\nrollout: {maxUnavailable: 150}"))
	backup, config := alone.backUp(), alone.config
	alone.stop()
	config.Store.URL = "etcd://" + site.Address
	_, err := Restore(t.Context(), bytes.NewReader(backup), RestoreOptions{DataDir: config.DataDir, Store: config.Store})
	Must(t, err)
	d := start(t, config)
	d.api("POST", "/api/v1/claims/resume?confirm=true", "").is(t, 200)
	d.api("POST", "/api/v1/pools/web/rollout/resume?confirm=true", "").is(t, 200)
	d.eventually("150 are being installed", func() bool { return len(strings.Fields(d.inPhase(api.PhaseProvisioning))) == 150 })
}
