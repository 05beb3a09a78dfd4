package server

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vincent-petithory/dataurl"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/internal/manifest"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const examplesFolder = "../examples"

// examplesConfig has loopback mirrors with all that the examples download. No cluster starts in these tests, so no
// endpoint is asked.
func examplesConfig(t *testing.T) Config {
	publishers, config := startPublishers(t)
	for _, release := range []api.Release{
		{Name: "fedora-coreos", Channel: "stable", Version: "42.20250101.3.0"},
		{Name: "debian", Channel: "trixie", Version: "20250803"},
		{Name: "ubuntu", Channel: "24.04", Version: "24.04.3"},
		{Name: "k0s", Channel: "stable", Version: "v1.30.2+k0s.0"},
		{Name: "k0s", Channel: "stable", Version: "v1.34.3+k0s.0"},
		{Name: "kubernetes", Channel: "stable", Version: "v1.34.3"},
	} {
		release.Arch = api.AMD64
		publishers.Publish(release, nil)
	}
	hook := filepath.Join(config.DataDir, hooksFolder, "power")
	WriteFile(t, hook, "#!/bin/sh\n")
	Must(t, os.Chmod(hook, 0o700))
	return config
}

var exampleBMC = regexp.MustCompile(`(?m)^bmc: .*`)

// applyExample applies a file or a folder with a hook in the place of each BMC.
func (d *daemon) applyExample(path string, oldAndNew ...string) api.Result {
	d.t.Helper()
	found, err := manifest.ReadPaths([]string{filepath.Join(examplesFolder, path)}, nil)
	Must(d.t, err)
	var files []client.File
	for _, file := range found {
		edited := []byte(strings.NewReplacer(oldAndNew...).Replace(string(file.Data)))
		files = append(files, client.File{Name: file.Name, Data: exampleBMC.ReplaceAll(edited, []byte("bmc: {url: 'exec://power'}"))})
	}
	result, err := d.client.Apply(d.t.Context(), files, client.ApplyOptions{Confirm: true})
	Must(d.t, err)
	return result
}

// claimedBy lists the last part of the name of each machine of a pool.
func (d *daemon) claimedBy(pool string) string {
	d.t.Helper()
	rollout, err := d.client.Rollout(d.t.Context(), pool)
	Must(d.t, err)
	var numbers []string
	for _, member := range rollout.Machines {
		numbers = append(numbers, member.Machine[strings.LastIndex(member.Machine, "-")+1:])
	}
	return strings.Join(numbers, " ")
}

func (d *daemon) rendering(machine, what string, options client.RenderOptions) string {
	d.t.Helper()
	data, err := d.client.Render(d.t.Context(), machine, what, options)
	Must(d.t, err)
	return string(data)
}

// ignitionFiles is each path of a machine's Ignition config, followed by its content.
func (d *daemon) ignitionFiles(machine string) (text string) {
	d.t.Helper()
	var config struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source string }
			}
		}
	}
	Must(d.t, json.Unmarshal([]byte(d.rendering(machine, "ignition", client.RenderOptions{})), &config))
	for _, file := range config.Storage.Files {
		content, err := dataurl.DecodeString(file.Contents.Source)
		Must(d.t, err)
		text += file.Path + "\n" + string(content.Data) + "\n"
	}
	return text
}

func TestTheExamplesLoadAndClaimNothing(t *testing.T) {
	config := examplesConfig(t)
	config.Load = []string{examplesFolder}
	d := start(t, config)
	Equal(t, "machines", d.inventory.View().Count(api.KindMachine), 19)
	for name, rendering := range map[string]string{"example-1": "ignition", "example-2": "ignition", "example-3": "meta-data"} {
		d.api("GET", "/api/v1/machines/"+name+"/render/"+rendering, "").is(t, 200, name)
		d.api("GET", "/api/v1/machines/"+name+"/render/ipxe?provisioning=true", "").is(t, 200, "/os/")
	}
	d.goesToDisk("52:54:00:aa:02:01")
	Lacks(t, d.api("GET", "/api/v1/machines", "").is(t, 200).body, `"pool"`, `"attempt"`)
}

func TestTheExamplesApplyTogetherAndKeepToTheirOwnMachines(t *testing.T) {
	d := start(t, examplesConfig(t))
	d.applyExample(".")
	machines, err := d.client.List(t.Context(), api.KindMachine, "")
	Must(t, err)
	claimed := 0
	for _, resource := range machines {
		if machine := resource.(*api.Machine); machine.Status.Pool != "" {
			claimed++
			Equal(t, "the cluster of "+machine.Name, d.inventory.View().Pool(machine.Status.Pool).Cluster, machine.Labels["cluster"])
		}
	}
	Equal(t, "claimed machines", claimed, 4+1+3)
	for _, kind := range []api.Kind{api.KindCluster, api.KindPool} {
		for _, change := range d.mustApply(d.api("GET", "/api/v1/"+kind.Plural(), "").body).Changes {
			Equal(t, "applying what get shows of "+change.Name, change.Outcome, api.Unchanged)
		}
	}
}

func TestTheK0sExampleHasOneFirstControllerAndThreeThatJoin(t *testing.T) {
	d := start(t, examplesConfig(t))
	Equal(t, "warnings", fmt.Sprint(d.applyExample("clusters/k0s-flatcar.yaml").Warnings), "[]")
	Equal(t, "the controllers, one in each rack", d.claimedBy("example-k0s-controllers"), "1 3 4")
	Equal(t, "the worker", d.claimedBy("example-k0s-workers"), "2")

	controller := []string{
		"/opt/bin/k0s controller", "--enable-worker --debug", `anonymous-auth: "true"`, "telemetry:\n    enabled: false",
		"podCIDR: 192.168.0.0/16", "serviceCIDR: 10.128.0.0/12", "- 192.0.2.100/24", "/os/k0s/stable/amd64/v1.30.2",
	}
	const key, token = "PRIVATE KEY", "/etc/k0s/join-token"
	first := d.ignitionFiles("example-k0s-1")
	Contains(t, first, append(controller, key)...)
	Lacks(t, first, token)
	for _, name := range []string{"example-k0s-3", "example-k0s-4"} {
		Contains(t, d.ignitionFiles(name), append(controller, token)...)
		Lacks(t, d.ignitionFiles(name), key)
	}
	Contains(t, d.ignitionFiles("example-k0s-2"), "/opt/bin/k0s worker", token)
	Lacks(t, d.ignitionFiles("example-k0s-2"), key, "--debug")
	Contains(t, d.rendering("example-k0s-2", "ignition", client.RenderOptions{}), `"core"`)
}

func TestAProfileTurnsANodesAutomaticRebootsOnAgain(t *testing.T) {
	d := start(t, examplesConfig(t))
	locksmith := func() string {
		return regexp.MustCompile(`\{[^{]*"locksmithd.service"`).FindString(d.rendering("example-k0s-1", "ignition", client.RenderOptions{}))
	}
	d.applyExample("clusters/k0s-flatcar.yaml")
	Contains(t, locksmith(), `"mask"`)

	d = start(t, examplesConfig(t))
	d.applyExample("clusters/k0s-flatcar.yaml", "\ninstall:", "\nsystem: {units: [{name: locksmithd.service, enabled: true}]}\ninstall:")
	Contains(t, locksmith(), `"enabled"`)
	Lacks(t, locksmith(), `"mask"`)
}

func TestTheKubeadmExampleChoosesItsWorkersByHardware(t *testing.T) {
	const file = "clusters/kubeadm-ubuntu.yaml"
	d := start(t, examplesConfig(t))
	d.writeAsset("agent/amd64/vmlinuz", "abc")
	d.writeAsset("agent/amd64/initrd.img", "abc")
	Contains(t, fmt.Sprint(d.applyExample(file).Warnings), "3 machines short", "only after discovery or inspect")
	Equal(t, "the controller", d.claimedBy("example-nuc-controllers"), "1")

	_, err := d.client.Command(t.Context(), api.VerbInspect, api.Targets{Selector: "cluster=example-nuc,role=worker"}, api.CommandOptions{Stagger: 1})
	Must(t, err)
	for number, has := range map[int]struct{ cores, gib int64 }{2: {2, 64}, 3: {4, 16}, 4: {4, 16}, 5: {4, 16}, 6: {8, 32}} {
		report := fmt.Sprintf(`{"boot": "1", "hardware": {"arch": "amd64", "cores": %d, "memoryBytes": %d}}`, has.cores, has.gib<<30)
		d.send("POST", d.netboot(fmt.Sprintf("52:54:00:aa:11:%02d", number))+"/start", report).is(t, 200)
	}
	Equal(t, "warnings", fmt.Sprint(d.applyExample(file).Warnings), "[]")
	Equal(t, "the preferred worker, and the first two that suffice", d.claimedBy("example-nuc-workers"), "3 4 6")

	Contains(t, d.rendering("example-nuc-1", "user-data", client.RenderOptions{}),
		"kind: InitConfiguration", "NamespaceLifecycle,LimitRanger,", "ResourceQuota,NodeRestriction", "dataDir: /var/lib/etcd", "192.0.2.101:6443", "kube-vip", "PRIVATE KEY")
	for _, name := range []string{"example-nuc-3", "example-nuc-4", "example-nuc-6"} {
		worker := d.rendering(name, "user-data", client.RenderOptions{})
		Contains(t, worker, "kind: JoinConfiguration", "name: "+name, "192.0.2.101:6443", "/os/kubernetes/stable/amd64/v1.34.3/kubeadm")
		Lacks(t, worker, "PRIVATE KEY", "controlPlane:", "cloud-provider")
	}
}

func TestTheLokomotiveExampleCarriesEverySettingOver(t *testing.T) {
	d := start(t, examplesConfig(t))
	result := d.applyExample("clusters/lokomotive.yaml")
	Contains(t, fmt.Sprint(result.Warnings), "mercury.example.test must point at the controllers")
	Contains(t, fmt.Sprint(result.Effects), "/dev/sdb", "all its other disks")
	Equal(t, "the controller", d.claimedBy("example-mercury-controllers"), "1")
	Equal(t, "the workers", d.claimedBy("example-mercury-workers"), "2 3")
	for name, own := range map[string][]string{
		"example-mercury-1": {
			"k0s controller", "--labels=key1=value1'", "This is the controller", "externalAddress: mercury.example.test",
			"provider: calico", "wireguard: true", "mtu: 1440", "ipAutodetectionMethod: can-reach=192.0.2.1",
			"oidc-issuer-url: https://dex.example.test", "oidc-client-id: clusterauth", "oidc-username-claim: email", "oidc-groups-claim: groups",
		},
		"example-mercury-2": {"k0s worker", "--labels=key2=value2,testlabel='", "vm.max_map_count"},
		"example-mercury-3": {"k0s worker", "--labels=key3=value3,testlabel='"},
	} {
		Contains(t, d.ignitionFiles(name), append(own, "/etc/hostname\n"+name+".example.test", "* 32768")...)
		Contains(t, d.rendering(name, "ipxe", client.RenderOptions{Provisioning: true}), "/os/flatcar/stable/amd64/1.0.0/", "intel_iommu=on")
	}
	Contains(t, d.rendering("example-mercury-3", "ignition", client.RenderOptions{}), "iscsid.service")
}
