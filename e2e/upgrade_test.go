//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	configFile = "/etc/firesteel/config.yaml"
	storeFile  = "/var/lib/firesteel/firesteel.db"
)

// newRoot makes a folder for a package manager to take for a system.
func newRoot(t *testing.T) string {
	t.Parallel()
	if err := checkLab(); err != nil {
		Unavailable(t, err)
	}
	return t.TempDir()
}

// held is the text of a file, the target of a link, or "nothing".
func held(path string) string {
	if target, err := os.Readlink(path); err == nil {
		return target
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "nothing"
	}
	return string(text)
}

// The package's scripts run on this host, with DPKG_ROOT set, and so leave the running systemd alone.
func TestDpkgKeepsTheDataThroughAnUpgradeARemovalAndAPurge(t *testing.T) {
	root, deb := newRoot(t), built(t, amd64Deb)
	WriteTree(t, root, map[string]string{"var/lib/dpkg/status": ""})
	dpkg := func(args ...string) string {
		return tool(t, "dpkg", append([]string{"--root", root, "--log", root + "/log", "--force-script-chrootless,depends,unsafe-io"}, args...)...)
	}
	const link, unit = "/etc/systemd/system/multi-user.target.wants/firesteel.service", "/usr/lib/systemd/system/firesteel.service"

	dpkg("--install", deb)
	Equal(t, "the link that enables the unit", held(root+link), unit)
	WriteTree(t, root, map[string]string{configFile: "dhcp: off\n", storeFile: "machines"})
	dpkg("--install", deb) // the same version again is an upgrade, to dpkg and the scripts
	Equal(t, "that link after an upgrade", held(root+link), unit)
	Must(t, os.Remove(root+link))
	dpkg("--install", deb)
	Equal(t, "a disabled unit's link after an upgrade", held(root+link), "nothing")

	dpkg("--remove", "firesteel")
	Equal(t, "the unit after removal", held(root+unit), "nothing")
	Equal(t, "the config after removal", held(root+configFile), "dhcp: off\n")
	Contains(t, dpkg("--purge", "firesteel"), "/var/lib/firesteel is kept")
	Equal(t, "the config after a purge", held(root+configFile), "nothing")
	Equal(t, "the store after a purge", held(root+storeFile), "machines")
}

// The root has a shell, and a systemctl that only notes what it is asked.
func TestRPMKeepsTheDataAndRestartsOnlyWhatRuns(t *testing.T) {
	root, file := newRoot(t), built(t, amd64RPM)
	busybox, err := exec.LookPath("busybox")
	Must(t, err)
	WriteTree(t, root, map[string]string{
		"bin/systemctl": "#!/bin/sh\necho \"$*\" >>/asked\n",
		"dev/null":      "", "run/systemd/system/running": "",
	})
	tool(t, "install", busybox, root+"/bin/sh")
	Must(t, os.Chmod(root+"/bin/systemctl", 0o755))
	asked := func(args ...string) string {
		WriteFile(t, root+"/asked", "")
		tool(t, "rpm", append([]string{"--root", root, "--nodeps"}, args...)...)
		return held(root + "/asked")
	}

	Equal(t, "an install", asked("--install", file), "--no-reload preset firesteel.service\n")
	WriteTree(t, root, map[string]string{configFile: "dhcp: off\n", storeFile: "machines"})
	Equal(t, "an upgrade", asked("--reinstall", file), "daemon-reload\ntry-restart firesteel.service\n")
	Equal(t, "the config after it", held(root+configFile), "dhcp: off\n")
	Equal(t, "a removal", asked("--erase", "firesteel"), "--no-reload disable firesteel.service\nstop firesteel.service\ndaemon-reload\n")
	Equal(t, "the config after it", held(root+configFile+".rpmsave"), "dhcp: off\n")
	Equal(t, "the store after it", held(root+storeFile), "machines")
}

func TestVersionsRiseFromCommitToCommit(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("../scripts/version")
	Must(t, err)
	folder := t.TempDir()
	after := func(commands string) string {
		// All in one second, as after a rebase.
		return strings.TrimSpace(tool(t, "env", "-i", "-C", folder, "PATH="+os.Getenv("PATH"), "GIT_COMMITTER_DATE=2027-01-31T12:00:00Z", "sh", "-ec",
			`commit() { echo >>file; git add file; git -c user.name=ci -c user.email=ci@example.org commit -qm change; }; `+commands+"; "+script))
	}
	last := after("true")
	Equal(t, "without .git", last, "0.0.0")
	for _, step := range []struct{ commands, want string }{
		{"git init -qb main; commit", "0.0.0+git20270131.1."},
		{"for i in 2 3 4 5 6 7 8 9; do commit; done", "0.0.0+git20270131.9."},
		{"commit", "0.0.0+git20270131.10."},
		{"commit; git tag v1.0.0-rc.1", "1.0.0~rc.1"},
		{"commit", "1.0.0~rc.1+git20270131.1."},
		{"commit; git tag v1.0.0", "1.0.0"},
		{"echo >>file", ".dirty"},
		{"commit", "1.0.0+git20270131.1."},
		{"commit; git tag v1.0.1", "1.0.1"},
	} {
		version := after(step.commands)
		Contains(t, version, step.want)
		tool(t, "dpkg", "--compare-versions", last, "lt", version)
		Equal(t, last+" before "+version+" for rpm", tool(t, "rpm", "--eval", "%{lua:print(rpm.vercmp('"+last+"', '"+version+"'))}"), "-1\n")
		last = version
	}
}
