package profiles

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/internal/manifest"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// typed reads a profile's fields, and those of its machine, as they would stand in a file.
func typed(t *testing.T, profile, machine string) (*Profile, Input) {
	t.Helper()
	documents, faults := manifest.Parse(manifest.File{Data: []byte("kind: Profile\nname: p\n" + profile +
		"\n---\nkind: Machine\nname: n_1\nmacs: [52:54:00:aa:00:11]\nlabels: {v: \"a: b\\n[Service]\"}\n" + machine)})
	Equal(t, "faults", fmt.Sprint(faults), "[]")
	in := attempt("")
	in.Machine = documents[1].Resource.(*api.Machine)
	return New(documents[0].Resource.(*api.Profile)), in
}

func TestEveryEntryBootsOnEitherArchitectureFromTheCache(t *testing.T) {
	systems, err := catalogue.Load("", []string{"rhel=http://mirror"})
	Must(t, err)
	for _, entry := range systems.Entries() {
		for arch, console := range map[api.Arch]string{api.AMD64: "ttyS0", api.ARM64: "ttyAMA0"} {
			for _, install := range []*api.Install{{}, nil} {
				profile := NewIn(catalogue.HandleOf(systems), &api.Profile{OS: &api.OS{Name: entry.Name, Version: "1.2"}, Install: install, Boot: &api.Boot{Args: []string{"mine=1"}}})
				in := attempt("")
				in.Arch = arch
				boot, _, err := profile.Boot(in)
				if install == nil && entry.Live == nil {
					Fails(t, err, "does not run in RAM")
					continue
				}
				Must(t, err)
				folder := fmt.Sprintf("http://s/os/%s/%s/%s/1.2/", entry.Name, entry.Channels[0], arch)
				Equal(t, "the kernel", boot.Kernel, folder+entry.Kernel)
				args := strings.Join(boot.Args, " ")
				Equal(t, args+" ends with the profile's own", strings.HasSuffix(args, " console="+console+",115200 console=tty0 mine=1"), true)
				Equal(t, args+" names an installer's files", strings.Contains(args, "/installer/"), install != nil)
				Equal(t, args+" names the system's config", strings.Contains(args, "/ignition?"), install == nil)
				Equal(t, "it reports its first boot", profile.ReportsFirstBoot(in.Machine), install != nil)
			}
		}
	}
}

func TestWhatAnOSWouldNotFollowIsRefused(t *testing.T) {
	const butane = `"variant: fcos\nversion: 1.7.0"`
	for _, c := range [][3]string{
		{"os: {name: flatcat}", "", `"flatcar"`},
		{"os: {name: flatcar, channel: edge}", "", "os.channel: flatcar has no channel"},
		{"os: {name: flatcar}\ncloudInit: {userData: '#!/bin/sh'}", "", "cloudInit: flatcar reads Ignition"},
		{"os: {name: flatcar}\nignition: " + butane, "", "set maxIgnitionVersion"},
		{"os: {name: debian}\ninstall: {}\nignition: " + butane, "", "ignition: debian reads cloud-init"},
		{"os: {name: debian}\ninstall: {}", "snippets: " + butane, "snippets: debian reads cloud-init"},
		{"os: {name: fedora-coreos}\ninstall: {}\nboot: {args: [coreos.inst.install_dev=/dev/sda]}", "", "boot.args[0]: coreos.inst.install_dev would take"},
		{"os: {name: rocky}\ninstall: {}\nboot: {args: [quiet inst.ks=x]}", "", "boot.args[0]: inst.ks= would take"},
		{"os: {name: rhel}\ninstall: {}", "", "--os-mirror rhel=URL"},
		{"os: {name: debian}\ninstall: {}\ncloudInit: {networkConfig: 'version: 2'}", "network: {mtu: 9000}", "cannot stand beside network"},
		{"os: {name: debian}\ninstall: {answers: 'd-i a string {{ .Labels.v }}'}", "", "install.answers: the value of {{ .Labels.v }} has a line break"},
		{"os: {name: flatcar}\nsystem: {units: [{name: a.service, content: 'Description={{ .Labels.v }}'}]}", "", "system.units[0].content: the value"},
		{"os: {name: flatcar}", "system: {commands: ['echo {{ .Labels.v }}']}", "system.commands[0]: the value"},
		{"os: {name: flatcar}\ninstall: {}\nsystem: {hostname: '{{ secret \"s\" \"k\" }}'}", "", "cannot come from a Secret"},
		{"os: {name: flatcar}\nsystem: {files: [{path: /a, content: '{{ secret \"s\" \"k\" }}'}]}", "", "exposeSecrets"},
		{"os: {name: flatcar}\nnetwork: {gateway: 10.0.0.1}", "network: {addresses: [192.0.2.7]}", "network.addresses[0]"},
	} {
		profile, in := typed(t, c[0], c[1])
		_, _, ignitionErr := profile.Ignition(in)
		_, _, installerErr := profile.InstallerFile(in, "")
		_, _, bootErr := profile.Boot(in)
		_, _, cloudErr := profile.CloudInit(in)
		Contains(t, fmt.Sprint(bootErr, ignitionErr, installerErr, cloudErr), c[2])
	}
}

func TestSettingsAndConfigsMergeInOneOrder(t *testing.T) {
	listed := func(names, content string) string {
		var entries []string
		for _, name := range names {
			entries = append(entries, fmt.Sprintf("{path: /%c, %s}", name, content))
		}
		return "files: [" + strings.Join(entries, ", ") + "]"
	}
	butane := func(names, who string) string {
		return fmt.Sprintf("%q", butaneHead+"storage: {"+listed(names, "contents: {inline: "+who+"}")+"}")
	}
	profile, in := typed(t, "os: {name: flatcar}\nsystem: {"+listed("abcd", "content: system")+"}\nignition: "+butane("bcd", "ignition"),
		"system: {"+listed("cd", "content: machine")+"}\nsnippets: "+butane("d", "snippet"))
	config, warnings, err := profile.Ignition(in)
	Must(t, err)
	Equal(t, "warnings", len(warnings), 0)
	for name, want := range map[string]string{"/a": "system", "/b": "ignition", "/c": "machine", "/d": "snippet", "/etc/hostname": "n-1\n"} {
		Equal(t, name, files(config)[name], want)
	}
}

func TestAFileHoldsAnyValueAndItsOwnLineEnds(t *testing.T) {
	profile, in := typed(t, `os: {name: flatcar}`+"\n"+`system: {files: [{path: /a, content: "x\r\n{{ .Labels.v }}"}], sshKeys: ['{{ get .Vars "none" }}']}`, "")
	config, warnings, err := profile.Ignition(in)
	Must(t, err)
	Equal(t, "warnings", len(warnings), 0)
	Equal(t, "the file", files(config)["/a"], "x\r\na: b\n[Service]")
}

func TestAFileThatTheOSCannotTakeGetsAWarning(t *testing.T) {
	for name, want := range map[string]int{"flatcar": 1, "fedora-coreos": 0} {
		profile, in := typed(t, "os: {name: "+name+"}", "system: {files: [{path: /opt/a}, {path: /usr/local/bin/a}]}")
		_, warnings, err := profile.Ignition(in)
		Must(t, err)
		Equal(t, name, strings.Count(fmt.Sprint(warnings), "system.files[1].path: /usr/local is read-only"), want)
	}
}

func TestVendorDataThatSystemWouldHideGetsAWarning(t *testing.T) {
	profile, in := typed(t, "boot: {kernel: /assets/k}\nsystem: {commands: [date]}\ncloudInit: {vendorData: \"#cloud-config\\nruncmd: [id]\"}", "")
	_, warnings, err := profile.CloudInit(in)
	Must(t, err)
	Contains(t, fmt.Sprint(warnings), "cloudInit.vendorData: its runcmd is hidden")
}

func TestAnswersWithASecretKeepTheInstallersErrorsOnTheMachine(t *testing.T) {
	for value, want := range map[string]bool{`{{ secret "s" "k" }}`: true, "plain": false} {
		profile, in := typed(t, "os: {name: debian}\ninstall: {answers: 'd-i a/b string "+value+"'}", "")
		script, _, err := profile.InstallerFile(in, "install.sh")
		Must(t, err)
		Equal(t, value, regexp.MustCompile(`(?m)^\s*_confidential='?true`).MatchString(script), want)
	}
}

func TestAProfileWithoutMachinesIsCheckedAsFarAsItCanBe(t *testing.T) {
	for fields, want := range map[string]string{
		"system: {files: [{path: '{{ .Vars.path }}', mode: '{{ .Labels.mode }}'}]}":  "<nil>",
		"system: {files: [{path: etc/a, content: '{{ .Labels.v }}'}]}":               "system.files[0].path",
		"bootstrap: {files: [{path: /a, mode: 999}], commands: ['{{ .Labels.v }}']}": "bootstrap.files[0].mode",
		"network: {gateway: '{{ .Vars.gateway'}":                                     "network.gateway",
		"templates: {a: '{{ templateURL \"b\" }}'}":                                  `templates have no "b"`,
	} {
		profile, _ := typed(t, "os: {name: flatcar}\n"+fields, "")
		_, err := profile.Check()
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestAValueStaysTextInATemplateOfAnyKind(t *testing.T) {
	for entry, want := range map[string]string{
		`a.yaml: "x: {{ .Labels.v }}"`:               "add | quote",
		`a.yaml: "x: {{ .Labels.v | quote }}"`:       `x: "a: b\n[Service]"`,
		`a: "#!/bin/sh\necho {{ .Labels.v }}"`:       "add | shellQuote",
		`a: "\n#!ipxe\necho {{ .Name }}"`:            "<#!ipxe\necho n_1\n",
		`a: "#!ipxe\necho {{ .Labels.v }}"`:          "iPXE would not take",
		`ks.cfg: "rootpw {{ .Labels.v }}"`:           "has a line break",
		`ks.cfg: "rootpw {{ .Labels.v | indent 0}}"`: "<rootpw a: b\n[Service]",
	} {
		profile, in := typed(t, "boot: {kernel: /assets/k}\ntemplates: {"+entry+"}", "")
		name, _, _ := strings.Cut(entry, ":")
		text, err := profile.Template(in, name)
		Contains(t, fmt.Sprint("<", text, err), want)
	}
}
