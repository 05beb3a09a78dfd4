package firstboot

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/shell"
)

// All in /etc: Flatcar's /usr is read-only, Fedora CoreOS's /opt is a link, and a /var on another disk would carry the
// stamps into the next install.
const (
	runnerName  = "firesteel-setup.service"
	scriptPath  = "/etc/firesteel-setup.sh"
	stateFolder = "/etc/firesteel-setup"
)

//go:embed runner.sh
var runnerFunctions string

// step is something that the runner does once.
type step struct {
	stamp   string // the file that says it was begun
	name    string // for the journal and the report
	command string
}

// steps is the bootstrap and then the system. change gives the steps for the units of one stage.
func (p Plan) steps(units []unit, change func(stage string, units []api.Unit) []step) []step {
	var early, late []api.Unit
	for _, u := range units {
		if u.early {
			early = append(early, u.Unit)
		} else {
			late = append(late, u.Unit)
		}
	}
	return slices.Concat(
		change("bootstrap", early), commandSteps("bootstrap", "bootstrap", p.Bootstrap.Commands),
		change("system", late), commandSteps("system", "system", p.Profile.Commands),
		commandSteps("machine", "the machine's system", p.Machine.Commands))
}

func commandSteps(stamp, field string, commands []string) (steps []step) {
	for i, command := range commands {
		steps = append(steps, step{fmt.Sprintf("%s-command-%d", stamp, i), fmt.Sprintf("%s.commands[%d]", field, i), command})
	}
	return steps
}

// startSteps starts units in one call, so that systemd orders them as it would at boot.
func startSteps(stage string, units []api.Unit) []step {
	var enable, start []string
	for _, u := range units {
		if isEnabled(u) {
			enable = append(enable, u.Name)
		}
		if startsAtBoot(u) {
			start = append(start, instanceName(u))
		}
	}
	return slices.Concat(systemctlStep(stage, "enable", enable), systemctlStep(stage, "start", start))
}

// stopSteps masks and disables units. Like Ignition, it passes over one that the system does not have.
func stopSteps(stage string, units []api.Unit) []step {
	var mask, disable, stop []string
	for _, u := range units {
		switch {
		case u.Mask:
			mask = append(mask, u.Name)
		case u.Enabled != nil && !*u.Enabled:
			disable = append(disable, u.Name)
		default:
			continue
		}
		stop = append(stop, u.Name)
	}
	return slices.Concat(systemctlStepIf("is-active", stage, "stop", stop), systemctlStepIf("is-enabled", stage, "disable", disable), systemctlStep(stage, "mask", mask))
}

func systemctlStep(stage, verb string, names []string) []step {
	return unitStep(stage, verb, names, "systemctl "+verb+" -- "+shell.Words(names...))
}

// systemctlStepIf takes only the units for which the question has the answer yes.
func systemctlStepIf(question, stage, verb string, names []string) []step {
	return unitStep(stage, verb, names, fmt.Sprintf(`for unit in %s; do ! systemctl -q %s -- "$unit" 2>/dev/null || systemctl %s -- "$unit" || exit; done`,
		shell.Words(names...), question, verb))
}

func unitStep(stage, verb string, names []string, command string) []step {
	if len(names) == 0 {
		return nil
	}
	return []step{{stage + "-" + verb, fmt.Sprintf("%s.units: systemctl %s %.200s", stage, verb, strings.Join(names, " ")), command}}
}

// script is the runner. Only root may read it, since a command may hold a Secret.
func (p Plan) script(steps []step) file {
	reportURLs := ""
	if p.Reports() {
		reportURLs = strings.Join(append([]string{p.ReportURL}, p.OtherReportURLs...), " ")
	}
	var text strings.Builder
	fmt.Fprintf(&text, "#!/bin/sh\n# Written by firesteel, and run by %s.\n# shellcheck disable=SC2016 # the commands are for another shell\n", runnerName)
	fmt.Fprintf(&text, "state=%s\nreport_urls=%s\n\n%s\n", stateFolder, shell.Words(reportURLs), runnerFunctions)
	for _, s := range steps {
		fmt.Fprintf(&text, "step %s\n", shell.Words(s.stamp, s.name, s.command))
	}
	text.WriteString("finish\n")
	return file{path: scriptPath, content: text.String(), mode: 0o700}
}

// Without default dependencies, multi-user.target does not wait for the unit, which can so come after
// cloud-final.service. It is not a oneshot, so no job waits for a command. sh reads the script, so that no
// SELinux label has to allow running it. User= sets HOME, and KillMode= spares what a command leaves running.
const runnerUnit = `[Unit]
Description=Set this system up, as firesteel was told to
DefaultDependencies=no
Requires=sysinit.target
Wants=network-online.target
After=sysinit.target basic.target network-online.target cloud-final.service
%sConflicts=shutdown.target
Before=shutdown.target

[Service]
ExecStart=/bin/sh ` + scriptPath + `
SyslogIdentifier=firesteel-setup
User=root
KillMode=process
IgnoreSIGPIPE=no
TasksMax=infinity

[Install]
WantedBy=multi-user.target
`

// withRunner adds the runner's unit, which waits for those of units that the boot itself starts.
func withRunner(units []unit) []unit {
	var after strings.Builder
	runner := api.Unit{Name: runnerName, Enabled: new(true)}
	var all []unit
	for _, u := range units {
		if u.Name == runnerName {
			runner.DropIns = u.DropIns
			continue
		}
		all = append(all, u)
		// A unit that orders itself after the runner would make a cycle.
		if startsAtBoot(u.Unit) && !slices.ContainsFunc(unitFiles(u.Unit), func(f file) bool { return strings.Contains(f.content, runnerName) }) {
			fmt.Fprintf(&after, "After=%s\n", instanceName(u.Unit))
		}
	}
	runner.Content = fmt.Sprintf(runnerUnit, &after)
	return append(all, unit{Unit: runner})
}
