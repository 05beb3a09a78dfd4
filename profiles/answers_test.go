package profiles

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// answered is what an installer that takes a file of answers is given.
type answered struct {
	args, folder string // the URL of its files
	files        map[string]string
}

// forEachRelease renders the installer's files for each channel and architecture of an OS.
func forEachRelease(t *testing.T, name, mirror, answers string, check func(t *testing.T, release api.Release, got answered)) {
	systems, err := catalogue.Load("", []string{name + "=" + mirror})
	Must(t, err)
	entry, err := systems.Find(api.OS{Name: name})
	Must(t, err)
	for _, channel := range entry.Channels {
		for _, arch := range []api.Arch{api.AMD64, api.ARM64} {
			t.Run(name+"/"+channel+"/"+string(arch), func(t *testing.T) {
				t.Parallel()
				profile := NewIn(catalogue.HandleOf(systems), &api.Profile{
					OS: &api.OS{Name: name, Channel: channel}, Install: &api.Install{Answers: answers}, Status: &api.ProfileStatus{OSVersion: "1.2"},
				})
				in := attempt("")
				in.Arch = arch
				boot, _, err := profile.Boot(in)
				Must(t, err)
				got := answered{args: strings.Join(boot.Args, " ") + " ", folder: in.folderURL("installer"), files: map[string]string{}}
				for _, file := range profile.InstallerFiles() {
					got.files[file], _, err = profile.InstallerFile(in, file)
					Must(t, err)
				}
				if channel == entry.Channels[0] && arch == api.AMD64 && entry.Base == "" { // it takes seconds, and only its values vary
					checkShell(t, got.files["install.sh"])
				}
				check(t, api.Release{Name: name, Channel: channel, Version: "1.2", Arch: arch}, got)
			})
		}
	}
}

// validateAnswers runs a program on a file with text. Some of these only warn, so all that it prints is returned.
func validateAnswers(t *testing.T, text, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		Unavailable(t, err)
	}
	file := filepath.Join(t.TempDir(), "answers")
	WriteFile(t, file, text)
	// Even to check a file, debconf locks its database, so it gets one of its own.
	WriteFile(t, file+".rc", "Config: own\nTemplates: own\n\nName: own\nDriver: File\nFilename: "+file+".dat\n")
	command := exec.Command(program, append(args, file)...)
	command.Env = append(command.Environ(), "DEBCONF_SYSTEMRC="+file+".rc")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Errorf("%s: %v:\n%s", program, err, output)
	}
	return string(output)
}

func checkShell(t *testing.T, script string) {
	t.Helper()
	validateAnswers(t, script, "shellcheck", "--shell=sh")
}

func TestThePreseedFileIsValidAndAllowsNoWrite(t *testing.T) {
	forEachRelease(t, "debian", "https://mirror.test:8443/pub/debian/", "d-i time/zone string Europe/Oslo", func(t *testing.T, release api.Release, got answered) {
		preseed := got.files["preseed.cfg"]
		Equal(t, "warnings", validateAnswers(t, preseed, "debconf-set-selections", "--checkonly"), "")
		checkShell(t, got.files["steps.sh"])
		Contains(t, got.args, " preseed/url="+got.folder+"/preseed.cfg ")
		Contains(t, preseed, "preseed/run string "+got.folder+"/steps.sh\n", "mirror/protocol string https\n",
			"mirror/https/hostname string mirror.test:8443\n", "mirror/https/directory string /pub/debian\n", "mirror/suite string "+release.Channel+"\n")
		Lacks(t, preseed, "/confirm", "choose_partition", "partman-auto/disk")
		Equal(t, "the profile's answer is the last", strings.HasSuffix(preseed, "\nd-i time/zone string Europe/Oslo\n"), true)
	})
}

func TestTheAutoinstallConfigIsValidAndKeepsOurCommands(t *testing.T) {
	const answers = "#cloud-config\nautoinstall:\n  storage: {layout: {name: lvm}}\n  late-commands: [echo theirs]\n"
	forEachRelease(t, "ubuntu", "http://mirror.test", answers, func(t *testing.T, release api.Release, got answered) {
		Contains(t, validateAnswers(t, got.files["user-data"], "cloud-init", "schema", "--config-file"), "Valid")
		Contains(t, got.args, " url=http://s/os/"+release.Path()+"/live-server.iso ", " autoinstall ", " ds=nocloud-net;s="+got.folder+"/ ")
		var config struct {
			Autoinstall struct {
				Early   []string `yaml:"early-commands"`
				Late    []string `yaml:"late-commands"`
				Error   []string `yaml:"error-commands"`
				Storage struct {
					Layout struct {
						Name  string
						Match struct{ Path string }
					}
				}
			}
		}
		Must(t, yaml.Unmarshal([]byte(got.files["user-data"]), &config))
		auto := config.Autoinstall
		for _, commands := range [][]string{auto.Early, auto.Late, auto.Error} {
			checkShell(t, strings.Join(commands, "\n"))
		}
		Equal(t, "late-commands", strings.Join(auto.Late, "; "), "sh /run/firesteel-install.sh finish; echo theirs")
		Equal(t, "the layout", auto.Storage.Layout.Name, "lvm")
		Equal(t, "its disk", auto.Storage.Layout.Match.Path, "/dev/not-chosen-yet")
		for _, name := range []string{"vendor-data", "network-config"} {
			text, served := got.files[name]
			Equal(t, name+" is there, and empty", served && text == "", true)
		}
	})
}

func TestTheKickstartFileIsWholeAndNamesNoDisk(t *testing.T) {
	sections := regexp.MustCompile(`(?ms)^%(?:pre|post|onerror)\b.*?\n(.*?)^%end$`)
	for _, name := range []string{"rhel", "rocky", "almalinux"} {
		forEachRelease(t, name, "http://mirror.test/tree", "selinux --permissive", func(t *testing.T, release api.Release, got answered) {
			kickstart := got.files["ks.cfg"]
			Contains(t, got.args, " inst.ks="+got.folder+"/ks.cfg ", " inst.stage2=http://s/os/"+release.Path()+" ", " inst.repo=http://mirror.test/tree")
			scripts := sections.FindAllStringSubmatch(kickstart, -1)
			Equal(t, "scripts", len(scripts), 3)
			for _, script := range scripts {
				checkShell(t, script[1])
			}
			Lacks(t, kickstart, "clearpart", "zerombr", "autopart")
			Equal(t, "the profile's answer is in no section", strings.HasSuffix(kickstart, "\n%end\nselinux --permissive\n"), true)
		})
	}
}
