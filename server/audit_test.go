package server

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/internal/wording"
)

func (d *daemon) trail(filter api.AuditFilter) []api.AuditEntry {
	d.t.Helper()
	page, err := d.client.Audit(d.t.Context(), filter)
	Must(d.t, err)
	return page.Items
}

// story gives a line to each entry, the oldest first.
func story(entries []api.AuditEntry) string {
	var lines []string
	for _, entry := range slices.Backward(entries) {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(entry.Who, " ", entry.Action, " ", entry.Outcome, " ", wording.Touched(entry.Touched))))
	}
	return strings.Join(lines, "\n")
}

func TestTheTrailTellsWhatEachCallReallyTouched(t *testing.T) {
	d := startInstaller(t, ownInstaller+node(1, "")+node(2, "protected: true")+spare(3, ""))
	operator := d.token("on-call", api.RoleOperator)
	d.mustApply(ownInstaller)
	d.api("POST", "/api/v1/apply?dryRun=true", spare(4, "")).is(t, 200)
	d.api("POST", "/api/v1/commands/provision?dryRun=true", "selector: rack=r1", operator).is(t, 200)
	d.api("POST", "/api/v1/commands/provision", "selector: rack=r1", operator).is(t, 409)
	d.api("POST", "/api/v1/commands/provision?confirm=true", "selector: rack=r1", operator).is(t, 200, "skipped")
	d.confirm(pool("selector: '!rack'"))
	d.api("DELETE", "/api/v1/machines/52-54-00-aa-00-02?force=true", "", operator).is(t, 403)
	d.api("DELETE", "/api/v1/machines/node2?force=true", "").is(t, 204)
	d.api("GET", "/api/v1/machines/node1/render/ipxe?masked=true", "").is(t, 200)
	d.api("GET", "/api/v1/machines/node1/render/ipxe", "").is(t, 200)

	d.stop()
	d = start(t, d.config)
	tokens, err := d.client.Tokens(t.Context())
	Must(t, err)
	Equal(t, "the trail", story(d.trail(api.AuditFilter{})), `admin apply done profile system created; machine node1, node2, node3 created
admin create-token done token on-call created as operator, with the ID `+tokens[1].ID+`
admin apply unchanged
on-call provision-machines refused
on-call provision-machines done machine node1 provisioning
admin apply done pool web created; machine node3 provisioning
on-call delete-machine denied
admin delete-machine done machine node2 deleted
admin render-machine done`)
	entry := d.trail(api.AuditFilter{Who: tokens[1].ID, Name: mac1})[0]
	Equal(t, "the details", fmt.Sprintln(entry.Role, entry.Address, entry.Request, entry.Selector), "operator 127.0.0.1 POST /api/v1/commands/provision?confirm=true rack=r1\n")
	Equal(t, "entries of node2", len(d.trail(api.AuditFilter{Name: "node2", Kind: "machines"})), 3)
	Equal(t, "entries since", len(d.trail(api.AuditFilter{Since: entry.Time})), 5)
	Equal(t, "entries until", len(d.trail(api.AuditFilter{Until: entry.Time})), 4)
}

func TestTheTrailNamesTheMachinesOfACommandThatChangedNothing(t *testing.T) {
	d := startInstaller(t, ownInstaller+node(1, "")+node(2, "protected: true"))
	viewer := d.logIn(api.RoleViewer)
	d.api("POST", "/api/v1/commands/provision?dryRun=true", "machines: [node2]", d.token("wall", api.RoleViewer)).is(t, 403)
	d.api("POST", "/api/v1/commands/provision?confirm=true", "machines: [node1, node2]").is(t, 409)
	d.api("POST", "/api/v1/commands/cancel", "machines: [node2]").is(t, 200)
	viewer.submit("/machines/node2/power/off").is(t, 403)
	Equal(t, "the trail", story(d.trail(api.AuditFilter{Name: "node2"})), `admin apply done profile system created; machine node1, node2 created
wall provision-machines denied machine node2 named
admin provision-machines refused machine node1, node2 named
admin cancel-machines unchanged machine node2 named
a-viewer set-power denied`)
}

func TestALoadIsInTheTrailIfItChangesSomethingAndSoIsARestore(t *testing.T) {
	config := testConfig(t.TempDir())
	config.Load = []string{filepath.Join(t.TempDir(), "rack.yaml")}
	WriteFile(t, config.Load[0], rack)
	d := start(t, config)
	Must(t, d.Load(t.Context()))
	WriteFile(t, config.Load[0], strings.Replace(rack, "r1", "r2", 1))
	Must(t, d.Load(t.Context()))
	d.stop()
	WriteFile(t, d.data.path(restoredFile), "")
	Equal(t, "the trail", story(start(t, config).trail(api.AuditFilter{})),
		"daemon: load done profile worker created; machine node1 created\ndaemon: load done machine node1 updated (revision 2)\ndaemon: restore done")
}

func TestWithoutATrailMachinesBootAndNothingChanges(t *testing.T) {
	d := startRack(t)
	ci := d.token("ci", api.RoleAdmin)
	d.stop()
	WriteFile(t, d.data.path("audit.db"), "damaged")
	d = start(t, d.config)
	d.boot("/ipxe?mac="+mac1, asIPXE).is(t, 200, "vmlinuz")
	d.api("DELETE", "/api/v1/machines/node1", "").is(t, 503, "the audit trail cannot be written", "audit.db or move it aside")
	d.api("GET", "/api/v1/backup", "").is(t, 503)
	d.api("GET", "/api/v1/machines/node1", "", ci).is(t, 200)
	d.api("DELETE", "/api/v1/tokens/ci", "").is(t, 200)
	d.api("GET", "/api/v1/machines/node1", "", ci).is(t, 401)
	Contains(t, d.log.String(), "action=revoke-token name=ci")

	d.stop()
	d.config.Load = []string{filepath.Join(t.TempDir(), "more.yaml")}
	WriteFile(t, d.config.Load[0], spare(4, ""))
	_, err := Open(t.Context(), d.config)
	Fails(t, err, "the audit trail cannot be written")
	d.config.Load = nil
	start(t, d.config).api("GET", "/api/v1/machines/node4", "").is(t, 404)
}

func TestTheEntryOfAHugeApplyIsBounded(t *testing.T) {
	d := start(t, testConfig(t.TempDir()))
	const count = 6000
	var fleet strings.Builder
	for i := range count {
		fmt.Fprintf(&fleet, `{"kind": "Machine", "name": "n%060d", "macs": ["0200%08x"]}`+"\n", i, i)
	}
	d.mustApply(fleet.String() + `{"kind": "Secret", "name": "last", "data": {"k": "v"}}`)
	entries := d.trail(api.AuditFilter{Name: fmt.Sprintf("n%060d", count-1)})
	Contains(t, story(entries), "and 5997 more created", "secret last created")
	data, err := json.Marshal(entries)
	Must(t, err)
	Equal(t, "it is under 300 KiB", len(data) < 300<<10, true)
}
