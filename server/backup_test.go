package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/kubesim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func (d *daemon) backUp(without ...api.BackupFolder) []byte {
	d.t.Helper()
	download, err := d.client.Backup(d.t.Context(), without...)
	Must(d.t, err)
	defer download.Close()
	archive, err := io.ReadAll(download)
	Must(d.t, err)
	return archive
}

func restore(t *testing.T, archive []byte, folder string) Restoration {
	t.Helper()
	result, err := Restore(t.Context(), bytes.NewReader(archive), RestoreOptions{DataDir: folder})
	Must(t, err)
	return result
}

// treeOf describes all in a folder, byte for byte.
func treeOf(t *testing.T, folder string) string {
	t.Helper()
	var tree strings.Builder
	Must(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		Must(t, err)
		info, err := entry.Info()
		Must(t, err)
		content, _ := os.Readlink(filepath.Join(folder, name))
		if info.Mode().IsRegular() {
			content = readFile(t, filepath.Join(folder, name))
		}
		fmt.Fprintf(&tree, "%s %s %s\n", name, info.Mode(), content)
		return nil
	}))
	return tree.String()
}

func TestARestoredBackupGivesTheSameInventoryAndItsBMCPasswordsWork(t *testing.T) {
	t.Parallel()
	bmc, _ := startRedfish(t, mac1)
	d := startInstaller(t, poolProfile+node(1, bmc+", password: "+bmcPassword+"}")+spare(2, "")+"---\nkind: Secret\nname: s\ndata: {k: secret-marker}\n")
	d.order("trust").is(t, 200, `"updated"`)
	d.confirm(pool("replicas: 1"))
	d.install("node2")
	d.mustApply(secondRelease + kubeadmCluster(kubesim.FreeAddress(t), "1.34.3", 0, 0))
	WriteTree(t, d.data.folder, map[string]string{
		"hooks/pdu": "#!/bin/sh\n", "loaders/efi/" + strings.Repeat("ü", 90): "loader", "catalogue/flatcar/os.yaml": "title: Ours\n",
		"os/flatcar/stable/amd64/1.0.0/kernel": "kernel", certificateFile: "certificate", certificateKeyFile: "its key",
	})
	Must(t, os.Chmod(d.data.path("hooks/pdu"), 0o750))
	Must(t, os.Symlink("agent/amd64", d.data.path("assets/latest")))
	d.stop() // which stores the last events
	d = start(t, d.config)
	keysOf := func(d *daemon) string {
		view := d.inventory.View()
		keys, err := view.Keys(view.Cluster("prod"))
		Must(t, err)
		return fmt.Sprintf("%+v", *keys)
	}

	config := testConfig(filepath.Join(t.TempDir(), "not/there/yet"))
	result := restore(t, d.backUp(), config.DataDir)
	Equal(t, "the result", fmt.Sprint(result.Counts, result.Kept), "map[Cluster:1 Machine:2 Pool:3 Profile:1 Secret:1]")
	for _, name := range dataFolders {
		Equal(t, name, treeOf(t, filepath.Join(config.DataDir, name)), treeOf(t, d.data.path(name)))
	}
	restored := start(t, config)
	for _, name := range []string{TokenFile, keyFile, certificateFile, certificateKeyFile} {
		Equal(t, name, readFile(t, restored.data.path(name)), readFile(t, d.data.path(name)))
	}
	restored.api("POST", "/api/v1/claims/resume", "").is(t, 200)
	for _, path := range []string{"secrets", "profiles", "profiles/system/revisions", "pools/web", "machines"} {
		Equal(t, path, restored.api("GET", "/api/v1/"+path, "").is(t, 200).body, d.api("GET", "/api/v1/"+path, "").body)
	}
	Equal(t, "the cluster's keys are the same", keysOf(restored) == keysOf(d), true)
	Contains(t, fmt.Sprint(restored.inventory.View().Get(api.KindSecret, "s").Resource), "secret-marker")
	restored.order("power/on").is(t, 200, `"state":"on"`)
}

func TestABackupKeepsEventsAndStoresThatAreNotInUse(t *testing.T) {
	t.Parallel()
	d := startRack(t)
	d.boot("/ipxe?mac="+mac1, asIPXE).is(t, 200)
	before := steps(d.explainAfter("node1", 1).LastBoot)
	d.stop() // which stores the last events
	writeRecords(t, d.data.path(leasesFile), "192.0.2.1=lease")
	config := testConfig(t.TempDir())
	restore(t, start(t, d.config).backUp(), config.DataDir)
	Equal(t, "leases", recordsOf(t, filepath.Join(config.DataDir, leasesFile)), "192.0.2.1=lease")
	Equal(t, "the last boot", steps(start(t, config).explainAfter("node1", 0).LastBoot), before)
}

func TestABackupAmidWritesHoldsEachWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	d := startRack(t)
	written, stop := make(chan error), make(chan struct{})
	go func() {
		defer close(written)
		for i := 0; ; i++ {
			_, err := d.apply(fmt.Sprintf("kind: Secret\nname: a%d\ndata: {k: %s}\n---\nkind: Secret\nname: b%[1]d\ndata: {k: v}\n", i, strings.Repeat("v", 20_000)))
			select {
			case written <- err:
			case <-stop:
				return
			}
		}
	}()
	defer func() {
		close(stop)
		for range written {
		}
	}()
	for acknowledged := 1; acknowledged <= 15; acknowledged++ {
		Must(t, <-written) // and the next is under way
		result, err := Restore(t.Context(), bytes.NewReader(d.backUp()), RestoreOptions{DataDir: d.data.folder, DryRun: true})
		Must(t, err)
		count := result.Counts[api.KindSecret]
		Equal(t, fmt.Sprint(count, " Secrets after ", acknowledged, " writes of two"), count == 2*acknowledged || count == 2*acknowledged+2, true)
	}
}

func TestWritesGoOnWhileADownloadStalls(t *testing.T) {
	t.Parallel()
	d := startRack(t)
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(d.data.backup(t.Context(), writer, nil)) }()
	start := make([]byte, 4096) // which ends within the first store
	_, err := io.ReadFull(reader, start)
	Must(t, err)
	d.mustApply("kind: Secret\nname: grows-the-file\ndata: {k: " + strings.Repeat("v", 200_000) + "}\n")
	_, err = Restore(t.Context(), io.MultiReader(bytes.NewReader(start), reader), RestoreOptions{DataDir: t.TempDir()})
	Must(t, err)
}

func TestWhatABackupLacksIsNamed(t *testing.T) {
	t.Parallel()
	_, config := startPublishers(t)
	d := start(t, config)
	d.writeAsset("vmlinuz", "kernel")
	d.writeAsset("initrd.img", "initrd")
	d.mustApply(rack + "---\n" + installedFlatcar)
	Must(t, d.releases.Cache.Fetch(t.Context(), api.Need{Release: flatcar("1.0.0", api.AMD64)}))
	WriteTree(t, d.data.folder, map[string]string{"assets/.upload-1": "unfinished-marker", "os/a/b/amd64/1/.partial/kernel": "unfinished-marker"})
	warnings := func(archive []byte) string { return strings.Join(restore(t, archive, t.TempDir()).Warnings, "\n") }
	Lacks(t, warnings(d.backUp()), "vmlinuz", "not in the cache", "made without")
	Lacks(t, string(d.backUp()), "unfinished-marker")
	small := d.backUp(api.BackupAssets, api.BackupOS)
	Contains(t, warnings(small), `profile "worker": boot.kernel`, "flatcar stable 1.0.0, for system, is not in the cache")
	d.api("GET", "/api/v1/backup?without=hooks", "").is(t, 422)

	Must(t, os.Symlink("../secrets.key", d.data.path("assets/out")))
	Must(t, syscall.Mkfifo(d.data.path("hooks/pipe"), 0o600))
	WriteFile(t, d.data.path(leasesFile), "garbage")
	Must(t, errors.Join(os.Remove(d.data.path(loadersFolder)), os.Symlink("unmounted", d.data.path(loadersFolder))))
	Contains(t, warnings(d.backUp()), `"loaders": it is a link that leads nowhere`, `"assets/out": it is a link`, `"hooks/pipe": it is no file`, "leases.db is damaged")

	d.stop()
	Lacks(t, strings.Join(restore(t, small, d.data.folder).Warnings, "\n"), "vmlinuz", "not in the cache")
	Equal(t, "an asset that the backup left out", readFile(t, d.data.path("assets/vmlinuz")), "kernel")
}

func TestPoolsDoNothingAfterARestoreUntilThatIsConfirmed(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, poolProfile+spares(4))
	d.confirm(pool("replicas: 1"))
	d.install("node1")
	archive := d.backUp()
	d.stop()
	restore(t, archive, d.data.folder)
	start(t, d.config).stop()
	d = start(t, d.config)

	later := "---\nkind: Pool\nname: later\nprofile: system\nreplicas: 1\n"
	for _, write := range []string{pool("replicas: 0"), pool("replicas: 3"), spare(5, ""), later} {
		result := d.confirm(write)
		Equal(t, "the effects of "+write, len(result.Effects), 0)
		Contains(t, fmt.Sprint(result.Warnings), "firesteel claims resume")
	}
	d.api("GET", "/metrics", "").is(t, 200, "firesteel_claims_paused 1")
	status := d.poolStatus("web")
	Equal(t, "paused, and short", fmt.Sprint(status.Paused, status.Short), "true 2")
	Contains(t, fmt.Sprint(status.Messages), "firesteel claims resume")
	d.api("DELETE", "/api/v1/pools/web?confirm=true", "").is(t, 409, "firesteel claims resume")
	d.api("DELETE", "/api/v1/pools/later", "").is(t, 204)

	d.api("POST", "/api/v1/claims/resume", "").is(t, 409, "node2", "node3", "--yes")
	planned, err := d.client.ResumeClaims(t.Context(), api.ClaimsOptions{DryRun: true})
	Must(t, err)
	d.api("POST", "/api/v1/machines/node2/adopt?pool=web", "").is(t, 200, "firesteel claims resume")
	d.api("POST", "/api/v1/claims/resume?confirm=true&plan="+planned.Plan, "").is(t, 409, "have changed")
	Equal(t, "machines being installed", d.inPhase(api.PhaseProvisioning), "")
	d.api("POST", "/api/v1/claims/resume?confirm=true", "").is(t, 200)
	Equal(t, "machines being installed", d.inPhase(api.PhaseProvisioning), "node3")
	Equal(t, "paused", d.poolStatus("web").Paused, false)
	Equal(t, "the effects of a later write", len(d.confirm(pool("replicas: 4")).Effects), 1)
}

func TestARolloutLeavesAMachineThatWasAdoptedAfterARestore(t *testing.T) {
	t.Parallel()
	d := startInstaller(t, poolProfile+spares(2))
	d.confirm(pool("replicas: 2"))
	d.install("node1")
	d.install("node2")
	d.api("POST", "/api/v1/pools/web/rollout/start?confirm=true&force=true", "").is(t, 200)
	d.await(func(s *api.MachineStatus) bool { return s.Attempt != nil && s.Attempt.Stage == api.StageWaiting })
	d.send("POST", d.netboot(mac1)+"/progress", "writing").is(t, 200)
	archive := d.backUp()
	d.stop()
	restore(t, archive, d.data.folder)
	d = start(t, d.config)
	d.api("POST", "/api/v1/machines/node1/adopt", "").is(t, 200)
	d.api("POST", "/api/v1/claims/resume?confirm=true", "").is(t, 200)
	Lacks(t, d.api("POST", "/api/v1/pools/web/rollout/resume?dryRun=true", "").is(t, 200, "node2").body, "node1")
}
