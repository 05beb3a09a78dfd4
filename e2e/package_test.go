//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	amd64Deb, arm64Deb = "firesteel_*_amd64.deb", "firesteel_*_arm64.deb"
	amd64RPM, arm64RPM = "firesteel-*.x86_64.rpm", "firesteel-*.aarch64.rpm"
)

// built returns the path of a file that `make package` wrote.
func built(t *testing.T, pattern string) string {
	t.Helper()
	dist, err := filepath.Abs("../dist")
	Must(t, err)
	found, err := filepath.Glob(filepath.Join(dist, pattern))
	Must(t, err)
	if len(found) != 1 {
		Unavailable(t, fmt.Errorf("dist/ has %d of %s; run `make package`", len(found), pattern))
	}
	return found[0]
}

// tool runs a program of this host, and returns all that it printed.
func tool(t *testing.T, name string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		Unavailable(t, err)
	}
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v: %s", name, args, err, output)
	}
	return string(output)
}

func checkPackages(t *testing.T, debPattern, rpmPattern, processor string) {
	deb, rpm, root := built(t, debPattern), built(t, rpmPattern), t.TempDir()
	tool(t, "lintian", "--fail-on", "error,warning", deb)
	Contains(t, tool(t, "dpkg-deb", "--field", deb, "Depends"), "ipxe")
	tool(t, "dpkg-deb", "--extract", deb, root)
	for _, name := range []string{"firesteel", "firesteel-agent"} {
		Contains(t, tool(t, "file", filepath.Join(root, "usr/bin", name)), processor, "statically linked")
	}

	query := func(args ...string) string {
		return tool(t, "rpm", append([]string{"--dbpath", t.TempDir(), rpm}, args...)...)
	}
	Contains(t, query("--checksig"), "digests OK")
	Contains(t, query("-qp", "--requires"), "ipxe-bootimgs-x86")
	Equal(t, "the RPM's version", query("-qp", "--qf", "%{VERSION}\n"), tool(t, "dpkg-deb", "--field", deb, "Version"))
	files := query("-qp", "--qf", "[%{FILENAMES} %{FILEFLAGS:fflags}\n]")
	Contains(t, files, "/etc/firesteel/config.yaml cn\n", "/usr/share/zsh/site-functions/_firesteel ")
	Contains(t, files, "/usr/share/doc/firesteel \n", "/usr/share/doc/firesteel/README.md d\n", "/usr/share/doc/firesteel/docs/install.md d\n")
	checkLinks(t, filepath.Join(root, "usr/share/doc/firesteel"))
	Lacks(t, files, "/var/", "/usr/bin \n", "/usr/share/man/man1 \n")
	for _, file := range []string{
		"/usr/bin/firesteel", "/usr/bin/firesteel-agent", "/usr/bin/firesteel-agent-image", "/usr/lib/systemd/system/firesteel.service",
		"/usr/share/man/man1/firesteel-serve.1.gz", "/usr/share/bash-completion/completions/firesteel", "/usr/share/fish/vendor_completions.d/firesteel.fish",
		"/usr/share/doc/firesteel/docs/install.md", "/usr/share/doc/firesteel/examples/flatcar.yaml", "/usr/share/doc/firesteel/deploy/prometheus",
	} {
		Contains(t, files, file+" ")
		_, err := os.Stat(root + file)
		Must(t, err)
	}
}

// checkLinks wants each file that the packaged README and manual link to.
func checkLinks(t *testing.T, doc string) {
	pages, err := filepath.Glob(filepath.Join(doc, "docs/*.md"))
	Must(t, err)
	link := regexp.MustCompile(`\]\(([\w./-]+)[#)]`)
	for _, page := range append(pages, filepath.Join(doc, "README.md")) {
		text, err := os.ReadFile(page)
		Must(t, err)
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s has a dead link: %v", filepath.Base(page), err)
			}
		}
	}
}

func TestThePackagesTakeOnlyWhatIsCommitted(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("../deploy/package/sources")
	Must(t, err)
	shipped := tool(t, "env", "-i", "-C", t.TempDir(), "PATH="+os.Getenv("PATH"), "sh", "-ec", `
		mkdir deploy docs examples
		for file in LICENSE README.md deploy/config.yaml docs/machine.png examples/rack.csv; do echo committed >$file; done
		"$0" bare
		git init -q && git add LICENSE README.md deploy docs examples && git -c user.name=a -c user.email=a@example.test commit -qm a
		echo hunter2 | tee examples/rack.csv examples/mine.csv deploy/config.yaml >/dev/null
		"$0" checkout
		grep -r . bare checkout`, script)
	Contains(t, shipped, "bare/examples/rack.csv:committed", "checkout/examples/rack.csv:committed", "checkout/docs/machine.png:committed", "?? examples/mine.csv")
	Lacks(t, shipped, "hunter2")
}

func TestThePackagesPassLintianAndRPM(t *testing.T) {
	t.Parallel()
	checkPackages(t, amd64Deb, amd64RPM, "x86-64")
}

func TestLongThePackagesForARM64PassLintianAndRPM(t *testing.T) {
	t.Parallel()
	checkPackages(t, arm64Deb, arm64RPM, "aarch64")
}

func unitSetting(t *testing.T, root, key string) string {
	t.Helper()
	unit, err := os.ReadFile(filepath.Join(root, "usr/lib/systemd/system/firesteel.service"))
	Must(t, err)
	found := regexp.MustCompile(`(?m)^`+key+`=(.*)$`).FindAllSubmatch(unit, -1)
	if len(found) != 1 {
		t.Fatalf("the unit sets %s %d times", key, len(found))
	}
	return string(found[0][1])
}

// asTheUnit is the command of the unit in an unpacked package, with its settings and capabilities, for the user nobody.
func asTheUnit(t *testing.T, root, dataDir string) *exec.Cmd {
	capabilities := func(key string) string {
		return strings.ToLower("-all," + strings.NewReplacer("CAP_", "+", " ", ",").Replace(unitSetting(t, root, key)))
	}
	command := exec.Command("setpriv", append([]string{
		"--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs", "--pdeathsig=keep",
		"--bounding-set=" + capabilities("CapabilityBoundingSet"),
		"--inh-caps=" + capabilities("AmbientCapabilities"), "--ambient-caps=" + capabilities("AmbientCapabilities"),
	}, strings.Fields(root+unitSetting(t, root, "ExecStart"))...)...)
	command.Dir = "/"
	command.Env = []string{"STATE_DIRECTORY=" + dataDir, strings.Replace(unitSetting(t, root, "Environment"), "=", "="+root, 1)}
	return command
}

func TestThePackagesProgramBootsAGuestWithOnlyTheUnitsCapabilities(t *testing.T) {
	l := newLab(t)
	deb, root := built(t, amd64Deb), filepath.Join(l.Dir, "unpacked")
	tool(t, "dpkg-deb", "--extract", deb, root)
	daemon, err := l.NewDaemon(filepath.Join(root, "usr/bin/firesteel"))
	Must(t, err)
	command := asTheUnit(t, root, daemon.DataDir)
	daemon.Process, err = l.Server.Start(command)
	Must(t, err)
	logOnFailure(t, daemon)
	Must(t, daemon.WaitFor("msg=ready", time.Minute))
	Equal(t, "its version", run(t, daemon, "--version"), "firesteel "+tool(t, "dpkg-deb", "--field", deb, "Version"))

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
	Must(t, err)
	Contains(t, string(status), "Name:\tfiresteel\n", "Uid:\t65534\t65534\t65534\t65534\n", "Gid:\t65534\t65534\t65534\t65534\n")
	for _, set := range []string{"Inh", "Prm", "Eff", "Bnd", "Amb"} {
		Contains(t, string(status), fmt.Sprintf("Cap%s:\t%016x\n", set, 1<<unix.CAP_NET_BIND_SERVICE|1<<unix.CAP_NET_RAW))
	}

	client := openSocket(t, l.Site, "br0", ":68")
	client.getsSilence("before a machine is applied", discover(knownMAC, 0), broadcast)
	Must(t, daemon.WaitFor("step=ignored", time.Minute))
	client.conn.Close()

	siteDHCP(t, l)
	Must(t, daemon.AddGuestImage())
	_, err = daemon.Client(oneNode, "apply", "-f", "-")
	Must(t, err)
	time.Sleep(lab.RouterProbeTime)
	// A ROM that is not known for iPXE needs the loader, and so TFTP too.
	guest := powerOn(t, l, lab.Guest{Ports: port(knownMAC), Args: embedded(t, l, "#!ipxe\nset user-class PXE\nautoboot\n")})
	Contains(t, finish(t, guest), "/etc/hostname holds [node1]")
	Contains(t, steps(t, daemon, "node1"), "complete:", "offer loader offer script kernel initrd config")
	Contains(t, run(t, daemon, "events", "node1"), "ended iPXE's wait")
	Lacks(t, daemon.Output(), "level=WARN", "level=ERROR")
}

func TestLongThePackageBuildsBothAgentImagesWithoutGo(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	tool(t, "dpkg-deb", "--extract", built(t, amd64Deb), root)
	WriteFile(t, filepath.Join(root, "usr/bin/go"), "#!/bin/sh\nexit 1\n")
	Must(t, os.Chmod(filepath.Join(root, "usr/bin/go"), 0o755))
	for arch, processor := range map[string]string{"amd64": "x86-64", "arm64": "aarch64"} {
		Contains(t, tool(t, "env", "-C", root, "PATH="+root+"/usr/bin:/usr/bin:/bin", "sh", "-ec",
			`firesteel-agent-image --arch "$0" "$0"; zstd -dc "$0/initrd.img" | cpio -id -D "$0" bin/firesteel-agent; file "$0/bin/firesteel-agent"`, arch),
			"ELF 64-bit LSB executable", processor)
	}
}
