package server

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/archive"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/matchbox/certs"
	"github.com/firesteel/firesteel/server/internal/swap"
	"github.com/firesteel/firesteel/store"
)

// writeRecords sets records that read as: a=1 b=2.
func writeRecords(t *testing.T, path, records string) {
	file, err := store.Open(path)
	Must(t, err)
	defer file.Close()
	version, err := file.Load(func(store.Record) error { return nil })
	Must(t, err)
	var changes []store.Change
	for record := range strings.FieldsSeq(records) {
		key, data, _ := strings.Cut(record, "=")
		changes = append(changes, store.Change{Key: key, Data: []byte(data)})
	}
	Must(t, file.Commit(context.Background(), version, changes))
}

func recordsOf(t *testing.T, path string) string {
	file, err := store.OpenReadOnly(path)
	Must(t, err)
	defer file.Close()
	var records []string
	_, err = file.Load(func(r store.Record) error {
		records = append(records, r.Key+"="+string(r.Data))
		return nil
	})
	Must(t, err)
	return strings.Join(records, " ")
}

func writeNewerStore(t *testing.T, path string) {
	writeRecords(t, path, "")
	db, err := bolt.Open(path, 0o600, nil)
	Must(t, err)
	defer db.Close()
	Must(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) }))
}

// repacked is a backup with sound checksums, in which one file has another content, or with "" is missing.
func repacked(t *testing.T, backup []byte, name, content string) []byte {
	var out bytes.Buffer
	w, err := archive.NewWriter(&out, "v1", time.Now())
	Must(t, err)
	_, err = archive.Read(bytes.NewReader(backup), func(entry archive.Entry, content io.Reader) error {
		if entry.Name == name {
			return nil
		}
		return w.Add(entry, content)
	})
	if Must(t, err); content != "" {
		Must(t, w.AddBytes(name, []byte(content)))
	}
	Must(t, w.Finish())
	return out.Bytes()
}

func stoppedRack(t *testing.T) (_ *daemon, backup []byte) {
	t.Parallel()
	d := startRack(t)
	d.mustApply("kind: Secret\nname: s\ndata: {k: v}\n")
	defer d.stop()
	return d, d.backUp()
}

func TestABadBackupChangesNothing(t *testing.T) {
	d, good := stoppedRack(t)
	newer := filepath.Join(t.TempDir(), "db")
	writeNewerStore(t, newer)
	before, missing := treeOf(t, d.data.folder), filepath.Join(t.TempDir(), "missing")
	for want, bad := range map[string][]byte{
		"it is not a backup":                    []byte(rack),
		"damaged or cut short":                  good[:len(good)/2],
		`"assets/vmlinuz" is missing, or fails`: bytes.Replace(good, []byte("0123456789\x00"), []byte("9123456789\x00"), 1),
		"the backup has format 2":               bytes.Replace(good, []byte(`{"format":1`), []byte(`{"format":2`), 1),
		"it lacks firesteel.db":                 repacked(t, good, inventoryFile, ""),
		"it lacks secrets.key":                  repacked(t, good, keyFile, ""),
		"its secrets.key is not the key":        repacked(t, good, keyFile, strings.Repeat("0", 64)),
		"its secrets.key does not hold":         repacked(t, good, keyFile, "short"),
		"and the limit is 1.0 MB":               repacked(t, good, keyFile, strings.Repeat("0", 2<<20)),
		"its firesteel.db is damaged":           repacked(t, good, inventoryFile, "garbage"),
		"its audit.db is damaged":               repacked(t, good, auditFile, "garbage"),
		"its access.db is from a newer release": repacked(t, good, accessFile, readFile(t, newer)),
		`holds ".profile", which no data`:       repacked(t, good, ".profile", "text"),
	} {
		for _, options := range []RestoreOptions{{DataDir: d.data.folder}, {DataDir: d.data.folder, DryRun: true}, {DataDir: missing}} {
			_, err := Restore(t.Context(), bytes.NewReader(bad), options)
			Fails(t, err, want)
		}
		Equal(t, want+": the folder is untouched", treeOf(t, d.data.folder) == before, true)
		_, err := os.Stat(missing)
		Equal(t, want+": no folder was made", os.IsNotExist(err), true)
	}
	_, err := Restore(t.Context(), bytes.NewReader(good), RestoreOptions{DataDir: d.data.folder, DryRun: true})
	Must(t, err)
	Equal(t, "after a dry run the folder is untouched", treeOf(t, d.data.folder) == before, true)
	_, err = Restore(t.Context(), bytes.NewReader(good), RestoreOptions{DataDir: newer, DryRun: true})
	Fails(t, err, "is no folder")

	Contains(t, strings.Join(restore(t, repacked(t, good, eventsFile, "garbage"), missing).Warnings, "\n"), "events.db is damaged, and is left out")
	start(t, testConfig(missing)).api("GET", "/api/v1/secrets/s", "").is(t, 200)
}

func TestAStoreFromANewerReleaseIsRefusedUntouched(t *testing.T) {
	d, backup := stoppedRack(t)
	stores, err := filepath.Glob(d.data.path("*.db"))
	Must(t, err)
	for _, path := range append(stores, d.data.path(leasesFile)) {
		config := testConfig(t.TempDir())
		restore(t, backup, config.DataDir) // so that a start has something to write
		name := filepath.Base(path)
		writeNewerStore(t, filepath.Join(config.DataDir, name))
		before := treeOf(t, config.DataDir)
		_, err := Open(t.Context(), config)
		Fails(t, err, name+" is from a newer release", "format 99")
		for _, dryRun := range []bool{false, true} {
			_, err = Restore(t.Context(), bytes.NewReader(backup), RestoreOptions{DataDir: config.DataDir, DryRun: dryRun})
			Fails(t, err, name+" is from a newer release")
		}
		Equal(t, name+": the folder is untouched", treeOf(t, config.DataDir) == before, true)
	}
}

func TestARestoreIsRefusedWhileADaemonRuns(t *testing.T) {
	t.Parallel()
	d := startRack(t)
	backup := d.backUp()
	Must(t, os.Remove(d.data.path(inventoryFile))) // and its lock with it
	_, err := Restore(t.Context(), bytes.NewReader(backup), RestoreOptions{DataDir: d.data.folder})
	Fails(t, err, "in use by a daemon", "systemctl stop firesteel")
	Equal(t, "a store was put in place", d.data.has(inventoryFile), false)
}

func TestWhatARestoreReplacesIsKeptAndStarts(t *testing.T) {
	_, backup := stoppedRack(t)
	other := start(t, testConfig(t.TempDir()))
	other.mustApply("kind: Secret\nname: other\ndata: {k: v}\n")
	other.writeAsset("other", "other")
	other.stop()
	Must(t, os.Symlink("/bin/true", other.data.path("hooks/pdu")))
	first, second := restore(t, backup, other.data.folder), restore(t, backup, other.data.folder)
	Equal(t, "each has a folder of its own", first.Kept != second.Kept && filepath.Dir(first.Kept) == other.data.folder, true)
	Equal(t, "the new installation has the backup's token", bytes.Contains(backup, other.data.text(TokenFile)), true)

	kept := start(t, testConfig(first.Kept))
	kept.api("GET", "/api/v1/secrets/other", "").is(t, 200)
	kept.boot("/assets/other").is(t, 200)
	Contains(t, kept.log.String(), "claims are paused")
	link, err := os.Readlink(other.data.path("hooks/pdu"))
	Must(t, err)
	Equal(t, "a link that no backup holds", link, "/bin/true")
	Equal(t, "its token", kept.data.token, other.data.token)
}

func TestARestoreTakesNoTokenOrLeaseBackInTime(t *testing.T) {
	t.Parallel()
	d := start(t, testConfig(t.TempDir()))
	create := func(name string) string {
		token, err := d.client.CreateToken(t.Context(), api.TokenRequest{Name: name, Role: api.RoleViewer})
		Must(t, err)
		return "Authorization: Bearer " + token.Secret
	}
	const longLease = `{"expires":"2031-01-01T00:00:00Z"}`
	revoked, lasting, leaked := create("revoked"), create("lasting"), "Authorization: Bearer "+d.data.token
	writeRecords(t, d.data.path(leasesFile), "a=old b=old d="+longLease)
	WriteTree(t, d.data.folder, map[string]string{certificateFile: "old", certificateKeyFile: "old"})
	backup := d.backUp()
	_, err := d.client.RevokeToken(t.Context(), "revoked")
	Must(t, err)
	later := create("later")
	d.stop()
	Must(t, os.Remove(d.data.path(leasesFile)))
	writeRecords(t, d.data.path(leasesFile), `b=new c=new d={"expires":"2030-01-01T00:00:00Z"}`)
	WriteFile(t, d.data.path(TokenFile), strings.Repeat("renewed", 5))
	Must(t, errors.Join(os.Remove(d.data.path(certificateFile)), os.Remove(d.data.path(certificateKeyFile)), certs.SelfSigned(d.data.folder, "api", []string{"localhost"})))
	certificate := readFile(t, d.data.path(certificateFile))

	Contains(t, strings.Join(restore(t, backup, d.data.folder).Warnings, "\n"), "admin.token was renewed", "api.crt was renewed")
	Equal(t, "the certificate", readFile(t, d.data.path(certificateFile)), certificate)
	Equal(t, "leases", recordsOf(t, d.data.path(leasesFile)), "a=old b=new c=new d="+longLease)
	d = start(t, d.config)
	for token, status := range map[string]int{revoked: 401, leaked: 401, lasting: 200, later: 200} {
		d.api("GET", "/api/v1/machines", "", token).is(t, status)
	}
	d.api("GET", "/api/v1/audit", "").is(t, 200, "lasting", "later")
	d.stop()

	WriteFile(t, d.data.path(accessFile), "garbage")
	rehearsed, err := Restore(t.Context(), bytes.NewReader(backup), RestoreOptions{DataDir: d.data.folder, DryRun: true})
	Must(t, err)
	Contains(t, strings.Join(rehearsed.Warnings, "\n"), "valid again")
	Contains(t, strings.Join(restore(t, backup, d.data.folder).Warnings, "\n"), "access.db is damaged", "valid again")
	start(t, d.config).api("GET", "/api/v1/machines", "", lasting).is(t, 200)
}

func TestALaterBackupWinsOverAnEarlierThatWasRestored(t *testing.T) {
	t.Parallel()
	d := start(t, testConfig(t.TempDir()))
	revoked, retired := d.token("revoked", api.RoleViewer), "Authorization: Bearer "+d.data.token
	earlier := d.backUp()
	d.api("DELETE", "/api/v1/tokens/revoked", "").is(t, 200)
	d.stop()
	Must(t, os.Remove(d.data.path(TokenFile)))
	d = start(t, d.config)

	standby := testConfig(t.TempDir())
	restore(t, earlier, standby.DataDir)
	start(t, standby).stop()
	Lacks(t, strings.Join(restore(t, d.backUp(), standby.DataDir).Warnings, "\n"), "renewed")
	restored := start(t, standby)
	for token, status := range map[string]int{revoked: 401, retired: 401, "Authorization: Bearer " + d.data.token: 200} {
		restored.api("GET", "/api/v1/machines", "", token).is(t, status)
	}
	Equal(t, "the first backup's entry", restored.trail(api.AuditFilter{Action: "backup"})[1].Outcome, api.AuditDone)
}

func TestAStartFinishesARestoreThatWasKilled(t *testing.T) {
	_, backup := stoppedRack(t)
	other := start(t, testConfig(t.TempDir()))
	other.stop()
	folder, err := swap.Lock(other.data.folder, 0)
	Must(t, err)
	r := &restoring{target: *other.data}
	r.stage.folder, err = folder.Stage()
	Must(t, err)
	Must(t, r.prepare(t.Context(), bytes.NewReader(backup)))
	Must(t, folder.Commit("replaced"))
	folder.Close()

	d := start(t, other.config)
	Contains(t, d.log.String(), "finished a restore")
	d.api("GET", "/api/v1/secrets/s", "").is(t, 200)
}

func TestRootRestoresForTheOwnerOfALinkedFolder(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	_, backup := stoppedRack(t)
	const dynamicUser = 61234
	link, private := filepath.Join(t.TempDir(), "firesteel"), "private/firesteel"
	Must(t, os.Symlink(private, link))
	restore(t, backup, link) // which makes what the link points at
	Must(t, os.Chown(link, dynamicUser, dynamicUser+1))
	kept := filepath.Base(restore(t, backup, link).Kept)
	Must(t, fs.WalkDir(os.DirFS(link), ".", func(name string, entry fs.DirEntry, err error) error {
		Must(t, err)
		info, err := entry.Info()
		Must(t, err)
		if stat := info.Sys().(*syscall.Stat_t); !strings.HasPrefix(name, kept+"/") && name != TokenFile { // those stay as they were
			Equal(t, "the owner of "+name, [2]uint32{stat.Uid, stat.Gid}, [2]uint32{dynamicUser, dynamicUser + 1})
		}
		return nil
	}))
	target, err := os.Readlink(link)
	Must(t, err)
	Equal(t, "the link", target, private)
}

func TestABackupFromBeforeManifestsIsRestored(t *testing.T) {
	d, _ := stoppedRack(t)
	var bare bytes.Buffer
	w := tar.NewWriter(&bare)
	WriteFile(t, d.data.path(restoredFile), "")
	for _, name := range []string{inventoryFile, keyFile, restoredFile} {
		content := readFile(t, d.data.path(name))
		Must(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))}))
		_, err := io.WriteString(w, content)
		Must(t, err)
	}
	Must(t, w.Close())
	config := testConfig(t.TempDir())
	restore(t, bare.Bytes(), config.DataDir)
	start(t, config).api("GET", "/api/v1/secrets/s", "").is(t, 200)
}
