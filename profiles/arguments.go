package profiles

import (
	"regexp"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/agentwire"
	"github.com/firesteel/firesteel/internal/ipxesyntax"
	"github.com/firesteel/firesteel/profiles/internal/tmpl"
)

// renderOwnArguments is boot.args, with consoles for a kernel of our choice. They stay in an installed OS.
func (r *rendering) renderOwnArguments() ([]string, *Fault) {
	args, fault := r.renderArguments(r.args)
	if hasArgument(args, "console") || (!r.bootsOS() && r.kernel.field == "boot.kernel") {
		return args, fault
	}
	serial := "console=ttyS0,115200"
	if r.Arch == api.ARM64 {
		serial = "console=ttyAMA0,115200"
	}
	// The last console is the one that programs write to, and not every machine has a serial port.
	return append([]string{serial, "console=tty0"}, args...), fault
}

func (r *rendering) renderArguments(sources []*source) (args []string, fault *Fault) {
	for _, s := range sources {
		words, fault := r.renderArgument(s)
		if fault != nil {
			return nil, fault
		}
		args = append(args, words...)
	}
	return args, nil
}

// steersInstaller matches the arguments by which a vendor's installer is started, or given other answers.
var steersInstaller = regexp.MustCompile(`^(coreos\.inst\.[\w.]+|(inst\.)?ks=|(ignition|flatcar|coreos)\.config\.url|preseed[/-][\w/]+|partman[\w/-]*|(url|file|ds|cloud-config-url)=|subiquity\.autoinstallpath)`)

// renderArgument returns the words of one entry of args, which may be none or several.
func (r *rendering) renderArgument(s *source) ([]string, *Fault) {
	output, fault := r.execute(s)
	if fault == nil {
		fault = checkIPXEValues(s, output)
	}
	if fault == nil {
		fault = checkSpaces(s, output)
	}
	if fault != nil {
		return nil, fault
	}
	words := ipxesyntax.Words(output.String())
	for _, word := range words {
		if !ipxesyntax.IsArgument(word) {
			return nil, s.fault(0, "iPXE would read %.60q as part of its script, and it has no way to quote it", word)
		}
		if r.UsesInstaller() && s.entryFile == "" && steersInstaller.MatchString(word) {
			return nil, s.fault(0, "%s would take the installer out of the daemon's hands, and with it the choice of the disk; use install.disk or install.answers", steersInstaller.FindString(word))
		}
		if strings.HasPrefix(word, "coreos.inst.install_dev=") && r.spec.Install == nil {
			r.warnings = append(r.warnings, s.fault(0, "this installs to the disk at every network boot of a machine with this profile; add install: {} to have it served only by provision"))
		}
	}
	return words, nil
}

// checkSpaces refuses rack={{ .Labels.rack }} for the value "row 1": Linux would take the 1 for a run level.
// A value that is the whole entry may hold several arguments.
func checkSpaces(s *source, output tmpl.Output) *Fault {
	quoted := false
	for _, span := range output {
		for _, char := range span.Text {
			quoted = quoted != (char == '"')
			if char == ' ' && !quoted && span.Expression != "" && len(output) > 1 {
				return s.valueFault(span, "has a space, which would start another kernel argument; add | quote")
			}
		}
	}
	if quoted {
		return s.fault(0, "has a double quote that is not closed, so Linux would take all that follows as part of it")
	}
	return nil
}

func hasArgument(args []string, names ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(names, name)
	})
}

func (r *rendering) missingArguments(given []string) []string {
	var missing []string
	add := func(arg string, otherNames ...string) {
		if name, _, _ := strings.Cut(arg, "="); !hasArgument(given, append(otherNames, name)...) {
			missing = append(missing, arg)
		}
	}
	add("BOOTIF=01-" + r.hyphenatedMAC())
	if r.spec.Install != nil {
		add(agentwire.KernelArgument + "=" + r.reportURL())
	}
	if r.spec.Install != nil && len(r.OtherServers) > 0 {
		add(agentwire.OthersArgument + "=" + strings.Join(r.OtherServers, ","))
	}
	// An OS has its own arguments, and the system that boots now must not run a config that is for the installed one.
	if r.os != nil || r.image != nil || hasArgument(given, installedConfigArgument) {
		return missing
	}
	if r.HasIgnition(r.Machine) {
		add("ignition.config.url="+r.configURL(), "flatcar.config.url", "coreos.config.url")
		add("ignition.firstboot")
		add("ignition.platform.id=metal")
		add("flatcar.first_boot=1", "coreos.first_boot")
	}
	if r.HasCloudInit(r.Machine) {
		// Later versions of cloud-init prefer the name nocloud, which earlier ones do not fetch over HTTP.
		add("ds=nocloud-net;s=" + r.folderURL("nocloud") + "/")
		if hasArgument(given, "url") { // it would download that, often a whole ISO, as a config
			add("cloud-config-url=/dev/null")
		}
	}
	return missing
}
