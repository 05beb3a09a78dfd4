package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestTheFirstStartMakesPrivateFilesThatLaterStartsKeep(t *testing.T) {
	d := start(t, testConfig(filepath.Join(t.TempDir(), "new/folder")))
	for _, name := range []string{TokenFile, keyFile, inventoryFile, eventsFile} {
		info, err := os.Stat(d.data.path(name))
		Must(t, err)
		Equal(t, name, info.Mode(), 0o600)
	}
	d.stop()
	Equal(t, "the token", start(t, d.config).data.token, d.data.token)
}

func TestBadSettingsNameTheirFlag(t *testing.T) {
	running := start(t, testConfig(t.TempDir()))
	for want, change := range map[string]func(*Config){
		`--dhcp "relay": use proxy, server or off`: func(c *Config) { c.DHCP = "relay" },
		`--http "8080": want an address`:           func(c *Config) { c.HTTP = "8080" },
		"--api-cert and --api-key go together":     func(c *Config) { c.APICert = "api.crt" },
		`--advertise "boot.test"`:                  func(c *Config) { c.Advertise = "boot.test" },
		"--tftp-block-size 100":                    func(c *Config) { c.TFTPBlockSize = 100 },
		"--load: open nowhere.yaml":                func(c *Config) { c.Load = []string{"nowhere.yaml"} },
		"or pass --http with another":              func(c *Config) { c.HTTP = running.addresses.HTTP.String() },
		"or pass --tftp with another":              func(c *Config) { c.TFTP = running.addresses.TFTP.String() },
	} {
		config := testConfig(t.TempDir())
		change(&config)
		_, err := Open(t.Context(), config)
		Fails(t, err, want)
	}
}

func TestEachListenerCanBeOff(t *testing.T) {
	config := testConfig(t.TempDir())
	config.TFTP, config.HTTP = Off, Off
	d := start(t, config)
	Equal(t, "listeners", d.Addresses(), Addresses{API: d.addresses.API})
	d.mustApply(rack)
	Contains(t, strings.Join(d.explainAfter("node1", 0).Problems, "\n"), "--http off")
}

func TestABrokenLoadFileLeavesTheLastGoodState(t *testing.T) {
	config := testConfig(t.TempDir())
	config.Load = []string{t.TempDir()}
	path := filepath.Join(config.Load[0], "rack.yaml")
	WriteFile(t, path, rack)
	d := start(t, config)

	halfWritten, _, _ := strings.Cut(rack, "quiet")
	WriteFile(t, path, halfWritten)
	Fails(t, d.Load(t.Context()), path+":3: invalid YAML")
	d.boot("/ipxe?mac="+mac1).is(t, 200, "quiet")
	d.stop()
	_, err := Open(t.Context(), config)
	Fails(t, err, path+":3: invalid YAML")

	WriteFile(t, path, strings.Replace(rack, "quiet", "debug", 1))
	start(t, config).boot("/ipxe?mac="+mac1).is(t, 200, "debug")
}

func TestARestoredBackupResumesNoAttempt(t *testing.T) {
	d := startInstaller(t, imageProfile+node(1, ""))
	d.order("provision?confirm=true").is(t, 200)
	archive := d.backUp()
	d.stop()
	restore(t, archive, d.data.folder)
	d = start(t, d.config)
	d.goesToDisk(mac1)
	Contains(t, d.machine("node1").Status.Reason, "restored from a backup")
	d.order("provision?confirm=true").is(t, 200)
	d.stop()
	start(t, d.config).netboot(mac1)
}

func TestADamagedStoreIsRestoredFromABackupMadeWhileRunning(t *testing.T) {
	d := startRack(t)
	d.mustApply("kind: Secret\nname: s\ndata: {k: v}\n")
	archive := d.backUp()
	d.stop()
	failsWith := func(parts ...string) {
		t.Helper()
		_, err := Open(t.Context(), d.config)
		Fails(t, err, parts...)
	}

	Must(t, os.Remove(d.data.path(keyFile)))
	failsWith("secrets.key is missing", "restore it")
	WriteFile(t, d.data.path(keyFile), strings.Repeat("0", 64))
	failsWith("secrets.key is not the key")
	WriteFile(t, d.data.path(inventoryFile), "garbage")
	failsWith("firesteel.db is damaged", "left as it is", "firesteel restore BACKUP --data-dir "+d.data.folder)
	Equal(t, "the damaged file", readFile(t, d.data.path(inventoryFile)), "garbage")

	restore(t, archive, d.data.folder)
	WriteFile(t, d.data.path(eventsFile), "garbage") // which must not keep machines from booting
	d = start(t, d.config)
	d.boot("/ignition?mac="+mac1).is(t, 200, "node1")
	_, err := d.client.Get(t.Context(), api.KindSecret, "s")
	Must(t, err)
}
