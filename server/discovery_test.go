package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/agentwire"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const strangerMAC = "52:54:00:aa:00:07"

func (d *daemon) names(selector string) string {
	d.t.Helper()
	machines, err := d.client.List(d.t.Context(), api.KindMachine, selector)
	Must(d.t, err)
	var names []string
	for _, machine := range machines {
		names = append(names, machine.Metadata().Name)
	}
	return strings.Join(names, " ")
}

func TestAnUnknownMachineIsListedAndLeftAlone(t *testing.T) {
	d := startInstaller(t, imageProfile+node(1, "")+"---\nkind: Machine\nname: a\nmacs: [02:00:00:00:00:01]")
	d.boot("/ipxe?mac=52:54:00:aa:00:09").is(t, 404)
	d.boot("/ipxe?mac="+strangerMAC, asIPXE).is(t, 404)
	d.send("POST", d.bootURL()+"/report/"+strangerMAC+"/discover/start", hardware).is(t, 410)
	d.stop()
	d = start(t, d.config)
	Equal(t, "the machines", d.names(""), "a discovered-525400aa0007 node1")
	d.api("GET", "/api/v1/machines?limit=1&after=a", "").is(t, 200, `"phase":"discovered"`, `"next":"discovered-525400aa0007"`)

	for _, change := range d.mustApply(d.api("GET", "/api/v1/machines", "").body).Changes {
		Equal(t, "applying what get shows of "+change.Name, change.Outcome, api.Unchanged)
	}
	_, err := d.apply("kind: Machine\nname: discovered-525400aa0007\nmacs: [" + strangerMAC + "]\nprofile: system")
	Fails(t, err, "give it a name of your own")
	d.api("POST", "/api/v1/machines/"+strangerMAC+"/provision?confirm=true", "").is(t, 409, "accept it first")
	d.api("POST", "/api/v1/machines/"+strangerMAC+"/accept?name=NODE1", "").is(t, 409, "already a machine")
	d.api("DELETE", "/api/v1/machines/"+strangerMAC, "").is(t, 204)
	Equal(t, "the machines", d.names(""), "a node1")
}

func TestDiscoveryReadsOnceAndAcceptKeepsWhatItFound(t *testing.T) {
	d := startInstaller(t, imageProfile+node(2, ""), func(c *Config) { c.Discover = true })
	d.netboot("52:54:00:aa:00:08")
	url := d.netboot(strangerMAC)
	d.send("POST", strings.Replace(url, "00-07", "00-02", 1)+"/start", hardware).is(t, 410)
	Equal(t, "its job", d.startAgent(url).Task, agentwire.Inspect)
	d.boot("/ipxe?mac="+strangerMAC, asIPXE).is(t, 404)
	Equal(t, "with its three ports as one", d.names("hardware/cpus>8,hardware/memory-gib=64,hardware/disks=1"), "discovered-525400aa0007")

	d.api("POST", "/api/v1/machines/52:54:00:aa:00:08/accept?name=node7&profile=system", "").is(t, 200, `"outcome":"created"`)
	Equal(t, "the machines", d.names(""), "node2 node7")
	accepted := d.machine("node7")
	Equal(t, "what it is", fmt.Sprint(accepted.Status.Phase, accepted.MACs), "available[52:54:00:aa:00:07 52:54:00:aa:00:01 52:54:00:aa:00:08]")
	result := d.mustApply(d.api("GET", "/api/v1/machines/node7", "").body)
	Equal(t, "applying what get shows", fmt.Sprint(result.Changes[0].Outcome, result.Warnings), "unchanged[]")
	Contains(t, fmt.Sprint(d.mustApply(strings.Replace(node(7, ""), "rack", "hardware/vendor", 1)).Warnings), "only the agent sets")
	Equal(t, "by its hardware", d.names("hardware/vendor=Acme"), "node7")
}

func TestInspectReadsAKnownMachineAndKeepsItsPhase(t *testing.T) {
	d := startInstaller(t, imageProfile+node(1, ""))
	d.order("adopt").is(t, 200)
	d.order("inspect").is(t, 409, "may be in service")
	d.order("inspect?confirm=true").is(t, 200)
	d.api("GET", "/api/v1/machines/node1/explain", "").is(t, 200, `"action":"inspect"`)
	d.boot("/ignition?mac="+mac1).is(t, 404)
	url := d.netboot(mac1)
	d.send("POST", url, "").is(t, 410)
	Equal(t, "its job", fmt.Sprint(d.startAgent(url)), fmt.Sprint(agentwire.Job{Task: agentwire.Inspect}))
	status := d.machine("node1").Status
	Equal(t, "its status", fmt.Sprintln(status.Phase, status.Hardware.Vendor, idle(status)), "provisioned Acme true\n")
	d.goesToDisk(mac1)
}
