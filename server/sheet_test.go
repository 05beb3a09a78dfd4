package server

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/sheet"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func (d *daemon) exportSheet() string {
	d.t.Helper()
	resources, err := d.client.List(d.t.Context(), api.KindMachine, "")
	Must(d.t, err)
	var machines []*api.Machine
	for _, resource := range resources {
		machines = append(machines, resource.(*api.Machine))
	}
	var text strings.Builder
	Must(d.t, sheet.Write(&text, machines))
	return text.String()
}

// importsAs posts text as a body of no particular type, and counts the machines that have the outcome.
func (d *daemon) importsAs(text string, outcome api.Outcome) (count int) {
	d.t.Helper()
	var result api.Result
	Must(d.t, json.Unmarshal([]byte(d.api("POST", "/api/v1/apply", text).is(d.t, 200).body), &result))
	for _, change := range result.Changes {
		if change.Outcome == outcome {
			count++
		}
	}
	return count
}

func TestTenThousandRowsImportAllOrNoneAndComeBackUnchanged(t *testing.T) {
	const count = 10_000
	var rows strings.Builder
	rows.WriteString("Name;MAC;Rack\r\n")
	for i := range count {
		fmt.Fprintf(&rows, "node%d;52540001%04x;r%d\r\n", i, i, i/40)
	}
	d := start(t, testConfig(t.TempDir()))
	d.api("POST", "/api/v1/apply", rows.String()+"late;52:54:00:01:00:07\r\n", "Content-Type: text/csv").
		is(t, 422, `"line":10002`, `"column":"B"`, `already belongs to machine \"node7\"`)
	Equal(t, "machines after a refusal", d.inventory.View().Count(api.KindMachine), 0)
	Equal(t, "created", d.importsAs(rows.String(), api.Created), count)
	Equal(t, "unchanged", d.importsAs(d.exportSheet(), api.Unchanged), count)
}

func TestAnExportWithWhatDiscoveryFoundImportsUnchanged(t *testing.T) {
	d := startInstaller(t, imageProfile+node(2, ""), func(c *Config) { c.Discover = true })
	d.startAgent(d.netboot(strangerMAC))
	text := d.exportSheet()
	Contains(t, text, "labels.hardware/vendor", "discovered-525400aa0007,")
	Equal(t, "unchanged, while it is discovered", d.importsAs(text, api.Unchanged), 2)
	Equal(t, "accepted by a new name", d.importsAs(strings.Replace(text, "discovered-525400aa0007", "node7", 1), api.Created), 1)
	Equal(t, "by its hardware", d.names("hardware/vendor=Acme"), "node7")
	Equal(t, "unchanged, once it is accepted", d.importsAs(d.exportSheet(), api.Unchanged), 2)
}

func TestARowKeepsThePasswordAndThePinOfTheSameBMC(t *testing.T) {
	d := start(t, testConfig(t.TempDir()))
	d.mustApply("kind: Machine\nname: node1\nmacs: 52:54:00:aa:00:01\nbmc: {url: 'redfish://127.0.0.1', password: hunter2, fingerprint: " + strings.Repeat("ab", 32) + "}")
	bmc := func() api.BMC { return *d.inventory.View().FindMachine("node1").BMC }
	want := bmc()
	want.Username = "root"
	Equal(t, "updated", d.importsAs("name,bmc,user,password\nnode1,127.0.0.1,root,", api.Updated), 1)
	Equal(t, "the BMC", bmc(), want)
	Lacks(t, d.exportSheet(), "hunter2")

	Equal(t, "updated", d.importsAs("name,bmc\nnode1,127.0.0.2", api.Updated), 1)
	Equal(t, "another BMC", bmc(), api.BMC{URL: "redfish://127.0.0.2", Username: "root", Password: "hunter2"})
}

func TestLossesAreShownBeforeOtherWarningsAndTheRestIsCounted(t *testing.T) {
	var stored, edited strings.Builder
	for i := range 30 {
		fmt.Fprintf(&stored, "node%d,52540001aa%02[1]x 52540002aa%02[1]x,yes,r1\n", i)
		fmt.Fprintf(&edited, "node%d,52540001aa%02[1]x,%t,\n", i, i < 22)
	}
	const header = "name,mac,protected,rack\n"
	d := start(t, testConfig(t.TempDir()))
	d.importsAs(header+stored.String(), api.Created)
	var result api.Result
	Must(t, json.Unmarshal([]byte(d.api("POST", "/api/v1/apply", header+edited.String()).is(t, 200).body), &result))
	Equal(t, "warnings", len(result.Warnings), 21)
	Contains(t, result.Warnings[0].String(), `"node0"`, "loses it")
	Contains(t, result.Warnings[1].String(), `"node22"`, "no longer protected (also for node23, node24, node25, node26, node27 and 2 more)")
	Contains(t, result.Warnings[20].Message, "41 more not shown, 11 of them about something that is lost")
}
