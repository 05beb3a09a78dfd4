package server

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	ownersText     = "s3cret-marker {{ .Name }}"
	ownersIgnition = `{"ignition": {"version": "3.3.0"}, "storage": {"files": [{"path": "/etc/token", "contents": {"source": "data:,s3cret-marker%20%7B%7B%20.Name%20%7D%7D"}}]}}`
)

var anyMachine = api.ClaimRequest{Profile: "system", Format: api.FormatIgnition, Configs: []string{ownersIgnition}}

func (d *daemon) claim(owner string, request api.ClaimRequest) (machine string, err error) {
	result, err := d.client.Claim(d.t.Context(), owner, request, api.ClaimsOptions{Confirm: true})
	if err != nil {
		return "", err
	}
	return result.Effects[0].Machine, nil
}

func (d *daemon) mustClaim(owner string, request api.ClaimRequest) string {
	d.t.Helper()
	machine, err := d.claim(owner, request)
	Must(d.t, err)
	return machine
}

func (d *daemon) handBack(owner string) {
	d.t.Helper()
	_, err := d.client.ReleaseClaim(d.t.Context(), owner, api.ClaimsOptions{Confirm: true})
	Must(d.t, err)
	d.eventually(owner+" has no machine", func() bool { return d.api("GET", "/api/v1/claims/"+owner, "").status == 404 })
}

func TestAnOwnersConfigReachesItsMachineUntemplatedAndNobodyElse(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, poolProfile+spares(2))
	d.api("PUT", "/api/v1/claims/a", `{"profile": "system"}`).is(t, 409, "node1", "erasing", "confirm=true")
	Equal(t, "the machine", d.mustClaim("a", anyMachine), "node1")
	d.stop()
	d = start(t, d.config)
	d.api("PUT", "/api/v1/claims/a", `{"profile": "system", "anyOf": ["none"]}`).is(t, 200, "node1", "unchanged")

	d.boot("/ignition?mac="+mac1).is(t, 403, "ticket")
	seen := d.api("GET", "/api/v1/machines/node1/render/ignition", "", d.token("on-call", api.RoleOperator)).is(t, 200, "REDACTED").body
	d.api("GET", "/api/v1/machines/node1/render/ignition", "").is(t, 200, "s3cret-marker")
	files := d.install("node1").files
	Equal(t, "its files", files["/etc/token"]+", "+files["/etc/motd"], ownersText+", profile one")
	claim, err := d.client.GetClaim(t.Context(), "a")
	Must(t, err)
	status := claim.Machine.Status
	Equal(t, "the claim", fmt.Sprint(status.Phase, " ", status.Owner, " ", status.Profile, " ", claim.Hostname, " ", claim.Addresses), "provisioned a system node1 [127.0.0.1]")
	for _, path := range []string{"claims/a", "machines", "events", "audit", "machines/node1/explain", "secrets", "backup"} {
		seen += d.api("GET", "/api/v1/"+path, "").is(t, 200).body
	}
	Lacks(t, seen+d.log.String(), "s3cret-marker")

	d.api("DELETE", "/api/v1/claims/a", "").is(t, 409, "would release it", "confirm=true")
	d.handBack("a")
	d.api("DELETE", "/api/v1/claims/a", "").is(t, 200, `"effects":[]`)
	Equal(t, "the one that has been free longest", d.mustClaim("c", anyMachine), "node2")
	Equal(t, "the next owner's machine", d.mustClaim("b", api.ClaimRequest{Profile: "system"}), "node1")
	Equal(t, "what that gets of the last owner's", d.install("node1").files["/etc/token"], "")
	d.handBack("b")
	d.stop()
	records := recordsOf(t, d.data.path(inventoryFile))
	Contains(t, records, "Configs/node2")
	Lacks(t, records, "Configs/node1")
}

func TestAnOwnersCloudConfigIsAPartOfItsOwn(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, "kind: Profile\nname: system\ninstall: {image: /assets/system.raw}\n"+spares(1))
	config := "## template: jinja\n#cloud-config\nruncmd: ['" + ownersText + "']\n# " + strings.Repeat("x", 1<<20) + "\n"
	d.mustClaim("a", api.ClaimRequest{Profile: "system", Format: api.FormatCloudConfig, Configs: []string{config}})
	d.boot("/nocloud/"+mac1+"/user-data").is(t, 403, "ticket")
	d.await(func(s *api.MachineStatus) bool { return s.Attempt.Stage == api.StageWaiting })
	job := d.startAgent(d.netboot(mac1))
	Equal(t, "its Ignition", job.Ignition, "")
	Equal(t, "its user-data has the config", strings.Contains(job.CloudInit["user-data"], base64.StdEncoding.EncodeToString([]byte(config))), true)
	masked := d.api("GET", "/api/v1/machines/node1/render/user-data?masked=true", "").is(t, 200).body
	part, err := base64.StdEncoding.DecodeString(regexp.MustCompile(`append\)\n\n(\S+)`).FindStringSubmatch(masked)[1])
	Must(t, err)
	Equal(t, "the masked part", string(part), "#cloud-config\n# REDACTED\n")
}

func TestABadClaimTakesNothingAndQuotesNoConfig(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, poolProfile+spares(1)+`---
{kind: Profile, name: image, install: {image: /assets/system.raw}}
---
{kind: Profile, name: live, boot: {kernel: /assets/system.raw}}
---
{kind: Profile, name: own, boot: {kernel: /assets/system.raw}, install: {}}`)
	with := func(profile string, format api.ConfigFormat, config string) api.ClaimRequest {
		return api.ClaimRequest{Profile: profile, Format: format, Configs: []string{config}}
	}
	for want, request := range map[string]api.ClaimRequest{
		`there is no profile "systen"`:      {Profile: "systen"},
		"has no install":                    {Profile: "live"},
		"anyOf[0]: is empty":                {Profile: "system", AnyOf: []api.Selector{" "}},
		"no available machine matches":      {Profile: "system", AnyOf: []api.Selector{"rack=r9"}},
		"format: use ignition":              with("system", "", ownersIgnition),
		"the limit is 2 MiB":                with("system", api.FormatIgnition, strings.Repeat("x", 3<<20)),
		"needs an image or an os":           with("own", api.FormatIgnition, ownersIgnition),
		"reads Ignition, and the claim's":   with("system", api.FormatCloudConfig, "#cloud-config\n"),
		"is known to read only up to":       with("system", api.FormatIgnition, strings.Replace(ownersIgnition, "3.3.0", "3.6.0", 1)),
		"check it with ignition-validate":   with("system", api.FormatIgnition, "variant: flatcar\nversion: 1.0.0\nstorage: s3cret-marker"),
		"line 2: is not valid":              with("image", api.FormatCloudConfig, "#cloud-config\na: *s3cret-marker\n"),
		"must start with #cloud-config, ##": with("image", api.FormatCloudConfig, "# s3cret-marker\n#cloud-config\n"),
		"line 3: has a key that its spec":   with("system", api.FormatIgnition, "variant: flatcar\nversion: 1.0.0\ns3cret: {}"),
	} {
		_, err := d.claim("a", request)
		Fails(t, err, want)
		Lacks(t, err.Error(), "s3cret")
	}
	_, err := d.claim("A b", anyMachine)
	Fails(t, err, "owner: want up to 400")
	d.api("PUT", "/api/v1/claims/a?confirm=true", `{"profile": "system", "selector": "a=b"}`).is(t, 400, `unknown field \"selector\"`)
	d.api("PUT", "/api/v1/claims/a?confirm=true", `{"profile": "system", "anyOf": []}`).is(t, 422, "is empty")
	Equal(t, "available machines", d.inPhase(api.PhaseAvailable), "node1")
}

func TestAClaimPassesOverAMachineThatCannotBootItsProfile(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, strings.Replace(poolProfile, ".Vars.motd", ".Labels.rack", 1)+spare(1, "")+spare(2, "labels: {rack: r1}"))
	Equal(t, "the machine", d.mustClaim("a", anyMachine), "node2")
	_, err := d.claim("b", anyMachine)
	Fails(t, err, `"node1": cannot boot the profile`, "rack")
}

func TestTenOwnersAskingTwiceAtOnceGetNineMachines(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, poolProfile+spares(9))
	var got [20]string
	var asking sync.WaitGroup
	for i := range got {
		asking.Go(func() {
			machine, err := d.claim(fmt.Sprint("owner", i/2), anyMachine)
			if problem, ok := errors.AsType[*api.Problem](err); ok {
				machine = problem.Type
			}
			got[i] = machine
		})
	}
	asking.Wait()
	slices.Sort(got[:])
	var want []string
	for n := 1; n <= 9; n++ {
		want = append(want, fmt.Sprint("node", n), fmt.Sprint("node", n))
	}
	Equal(t, "the machines", fmt.Sprint(got), fmt.Sprint(append(want, api.ProblemNoMachine, api.ProblemNoMachine)))
}

func TestOwnersAndPoolsChooseAlikeAndShareNoMachine(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, poolProfile+spare(1, "labels: {rack: a, gpu: x, ssd: x}")+spare(2, "labels: {rack: b, gpu: x}")+spare(3, "labels: {rack: c, ssd: x, nic: x}")+spare(4, ""))
	request := anyMachine
	request.AnyOf, request.Prefer = []api.Selector{"rack=b", "rack=c"}, []api.Preference{{Selector: "gpu", Weight: 3}, {Selector: "ssd", Weight: 2}, {Selector: "nic", Weight: 2}}
	Equal(t, "the machine whose weights add up highest", d.mustClaim("a", request), "node3")
	d.confirm(pool(""))
	Equal(t, "the pool's machines", d.members(), "node1 node2 node4")
	_, err := d.claim("b", anyMachine)
	Fails(t, err, "no available machine")

	d.api("POST", "/api/v1/machines/node3/cancel", "").is(t, 200)
	d.api("POST", "/api/v1/machines/node3/adopt?pool=web", "").is(t, 409, "the owner a has claimed it")
	d.api("DELETE", "/api/v1/machines/node3", "").is(t, 409, "the owner a has claimed it")
	d.api("POST", "/api/v1/apply", spare(3, "profile: system")).is(t, 422, "the owner a has claimed")
	d.api("POST", "/api/v1/machines/node3/provision?confirm=true", "").is(t, 200)
	Equal(t, "what an operator's second try installs", d.install("node3").files["/etc/token"], ownersText)
}

func TestAMachineThatMayBeUnfitIsReleasedAndWaitsForAnOperator(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, poolProfile+spare(1, "bmc: {url: 'exec://dead'}")+spare(2, "")+spare(3, "")+spare(4, ""))
	WriteFile(t, d.data.path("hooks/dead"), "#!/bin/sh\nexit 1\n")
	Must(t, os.Chmod(d.data.path("hooks/dead"), 0o755))
	for _, owner := range []string{"dead", "failed", "unfinished", "evicted"} {
		d.mustClaim(owner, anyMachine)
	}
	d.send("POST", d.beginInstall("node2").reportURL+"/failed", "no disk").is(t, 200)
	d.send("POST", d.beginInstall("node3").reportURL+"/progress", "writing").is(t, 200)
	d.api("POST", "/api/v1/machines/node4/cancel", "").is(t, 200)
	d.api("POST", "/api/v1/machines/node4/release", "").is(t, 200)
	for _, owner := range []string{"dead", "failed", "unfinished", "evicted"} {
		d.handBack(owner)
	}
	Equal(t, "available machines", d.inPhase(api.PhaseAvailable), "node1 node2 node3 node4")
	Equal(t, "those that wait", d.machinesWhere(func(s *api.MachineStatus) bool { return s.Released }), "node1 node2 node4")
	Contains(t, d.machine("node1").Status.Warning, "may still be running")
}

func TestAfterARestoreAnOwnerKeepsItsMachineAndGetsNoNewOne(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, poolProfile+spares(2))
	d.mustClaim("a", anyMachine)
	archive := d.backUp()
	d.stop()
	restore(t, archive, d.data.folder)
	d = start(t, d.config)
	Equal(t, "its machine", d.mustClaim("a", anyMachine), "node1")
	_, err := d.claim("b", anyMachine)
	Fails(t, err, "firesteel claims resume")
}
