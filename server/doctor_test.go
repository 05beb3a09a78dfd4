package server

import (
	"crypto/sha256"
	"debug/pe"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/internal/loadersim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// examine returns a line for each check, and fails the test if anything under root has changed.
func examine(t *testing.T, root string, config Config) string {
	t.Helper()
	before := treeState(t, root)
	var lines strings.Builder
	for _, check := range Doctor(t.Context(), config, 0) {
		fmt.Fprintf(&lines, "\n%s %s: %s", check.Status, check.Name, check.Message)
	}
	Equal(t, "the files after doctor", treeState(t, root), before)
	return lines.String()
}

func treeState(t *testing.T, root string) (state string) {
	Must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			content, _ := os.ReadFile(path)
			state += fmt.Sprintf("%s %s %s %.8x\n", path, info.Mode(), info.ModTime(), sha256.Sum256(content))
		}
		return err
	}))
	return state
}

const spareProfile = `---
kind: Profile
name: spare
loader: odd.efi
boot: {kernel: /assets/spare-kernel, initrd: ["/assets/{{ .Name }}.img"]}
`

func TestDoctorFindsMissingFilesBeforeDuringAndAfterARun(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	config := testConfig(filepath.Join(root, "data"))
	config.Load = []string{filepath.Join(root, "rack.yaml")}
	WriteFile(t, config.Load[0], rack+spareProfile)
	assets := filepath.Join(config.DataDir, "assets")
	missing := []string{
		fmt.Sprintf("\nfail assets: profile \"worker\": boot.kernel: for machine \"node1\": there is no file %q; `firesteel assets put`", assets+"/vmlinuz"),
		fmt.Sprintf("\nwarn assets: profile \"spare\": boot.kernel: there is no file %q", assets+"/spare-kernel"),
		"\nfail loader: named in the inventory: the loader odd.efi is missing", "\nwarn agent: ",
	}
	found := examine(t, root, config)
	Contains(t, found, append(missing, "will be made at the first start", "a start would serve 1 machine and 2 profiles")...)
	Lacks(t, found, "stand-in", "loader: the loader")

	d := start(t, config)
	config.Load = nil
	Contains(t, examine(t, assets, config), "\nwarn inventory: a running daemon has it locked", "\nskip assets: ")
	config.HTTP, config.API, config.TFTP = d.addresses.HTTP.String(), d.addresses.API.String(), d.addresses.TFTP.String()
	Contains(t, examine(t, assets, config), append(missing, "the daemon has 1 machine and 2 profiles", "\nwarn tftp port: UDP "+config.TFTP+" is held by ")...)
	elsewhere := config
	elsewhere.DataDir = filepath.Join(root, "other")
	Contains(t, examine(t, assets, elsewhere), "so the running daemon has another", "\nwarn inventory: the daemon cannot be asked")

	d.stop()
	config = testConfig(config.DataDir)
	Contains(t, examine(t, root, config), missing...)
	WriteTree(t, assets, map[string]string{"vmlinuz": "k", "initrd.img": "i", "agent/amd64/vmlinuz": "k"})
	found = examine(t, root, config)
	Contains(t, found, "\nok agent: ")
	Lacks(t, found, "\nfail assets")
}

func TestDoctorNamesWhatWouldStopAStart(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		files map[string]string
		edit  func(c *Config)
	}{
		`fail settings: --dhcp "on": use`:       {edit: func(c *Config) { c.DHCP = "on" }},
		"fail settings: --matchbox-dir: ":       {edit: func(c *Config) { c.Matchbox.DataPath = c.DataDir }},
		"fail agent: --discover needs":          {edit: func(c *Config) { c.Discover = true }},
		"fail loader: the default for uefi-arm": {edit: func(c *Config) { c.Loaders = []string{"shimaa64.efi"} }},
		"it is not a folder":                    {files: map[string]string{"data": "x"}},
		"firesteel.db is damaged":               {files: map[string]string{"data/firesteel.db": "x"}},
		"secrets.key does not hold 64 hex":      {files: map[string]string{"data/secrets.key": "x"}},
		"admin.token holds fewer than":          {files: map[string]string{"data/admin.token": "x"}},
		"fail inventory: --load would be refused": {
			map[string]string{"data/a.yaml": "{kind: Machine, name: a, macs: [" + mac1 + "], profile: none}"},
			func(c *Config) { c.Load = []string{c.DataDir + "/a.yaml"} },
		},
	} {
		root := t.TempDir()
		config := testConfig(filepath.Join(root, "data"))
		if WriteTree(t, root, c.files); c.edit != nil {
			c.edit(&config)
		}
		Contains(t, examine(t, root, config), want)
	}
}

func TestDoctorJudgesTheLoaderThatEachMachineIsGiven(t *testing.T) {
	t.Parallel()
	shim, netGRUB := loadersim.EFI{Signed: true, Shim: "debian"}.String(), loadersim.EFI{Signed: true, Modules: []string{"tftp"}}.String()
	named := func(loader string) string { return strings.Replace(rack, "boot:", "loader: "+loader+"\nboot:", 1) }
	for want, resources := range map[string]string{
		"fail loader: named in the inventory: the loader shimaa64.efi is missing": named("shimx64.efi"),
		"fail loader: named in the inventory: x86.efi is built for uefi,":         rack + "loader: x86.efi\n",
		"fail loader: the default for uefi-arm64: snponly-arm64.efi is empty":     rack,
		"ok loader: arm/shimaa64.efi, named in the inventory":                     named("arm/shimx64.efi"),
	} {
		root := t.TempDir()
		config := testConfig(root)
		config.Load = []string{filepath.Join(root, "rack.yaml")}
		WriteTree(t, root, map[string]string{
			"rack.yaml": resources + "firmware: uefi-arm64\n", "loaders/snponly-arm64.efi": "", "loaders/x86.efi": loadersim.EFI{}.String(),
			"loaders/shimx64.efi": shim, "loaders/grubx64.efi": netGRUB,
			"loaders/arm/shimaa64.efi": loadersim.EFI{Machine: pe.IMAGE_FILE_MACHINE_ARM64, Signed: true, Shim: "debian"}.String(),
		})
		found := examine(t, root, config)
		Contains(t, found, want)
		Lacks(t, found, "arm/shimx64.efi")
	}
}

func TestDoctorReadsTheLeasesOnlyInServerMode(t *testing.T) {
	t.Parallel()
	config := testConfig(t.TempDir())
	WriteFile(t, filepath.Join(config.DataDir, leasesFile), "x")
	read := func() error { // all of Doctor would bind DHCP's ports
		p, err := newPatient(config)
		Must(t, err)
		_, err = p.read(t.Context())
		return err
	}
	Must(t, read())
	config.DHCP = dhcpServer
	config.DHCPNetworks = []DHCPNetwork{{Subnet: netip.MustParsePrefix("198.51.100.0/24"), Router: netip.MustParseAddr("198.51.100.1")}}
	Contains(t, fmt.Sprint(read()), "leases.db is damaged")
}
