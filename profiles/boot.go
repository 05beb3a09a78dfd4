package profiles

import (
	"cmp"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/ipxesyntax"
)

// agentBoot is what a profile with an image starts.
var agentBoot = api.Boot{Kernel: "/assets/agent/{{ .Arch }}/vmlinuz", Initrd: []string{"/assets/agent/{{ .Arch }}/initrd.img"}, Args: []string{"quiet"}}

// addBoot puts the profile's own boot over that of its OS, or of the agent.
func (p *Profile) addBoot() {
	if p.spec.Script != "" {
		p.script = p.add("script", p.spec.Script, inScript, func(r *rendering, _ *source) *Fault {
			_, fault := r.renderScript()
			return fault
		})
		return
	}
	own := cmp.Or(p.spec.Boot, &api.Boot{})
	var base api.Boot
	field := "os"
	if p.bootsOS() {
		base = p.osBoot()
	} else if own.Kernel == "" {
		base, field = agentBoot, "install"
	}
	p.kernel, p.initrds, p.osArgs = builtIn(field, base.Kernel), builtIns(field, base.Initrd), builtIns(field, base.Args)
	for i := 0; p.bootsOS() && i < len(p.osArgs); i++ {
		p.osArgs[i].entryFile = p.os.Name + map[bool]string{true: "/installer/args", false: "/os.yaml"}[p.UsesInstaller()]
	}
	checkAddress := checkBy((*rendering).renderAddress)
	if own.Kernel != "" {
		p.kernel = p.add("boot.kernel", own.Kernel, inScript, checkAddress)
	}
	p.initrds = append(p.initrds, p.addEach("boot.initrd", own.Initrd, inScript, checkAddress)...)
	if own.Shim != "" {
		p.shim = p.add("boot.shim", own.Shim, inScript, checkAddress)
	}
	p.args = p.addEach("boot.args", own.Args, inScript, checkBy((*rendering).renderArgument))
}

// Boot renders the kernel, initrds and arguments of a profile that has no script. The files come out as URLs,
// and each argument as one word. Its errors are of type *Fault; it also returns warnings.
func (p *Profile) Boot(in Input) (api.Boot, []*Fault, error) {
	return render(p, in, (*rendering).renderBoot)
}

func (r *rendering) renderBoot() (boot api.Boot, fault *Fault) {
	if r.UsesInstaller() {
		if fault = r.addInstallerValues(); fault != nil {
			return boot, fault
		}
	}
	if boot.Kernel, fault = r.renderAddress(r.kernel); fault != nil {
		return boot, fault
	}
	if boot.Kernel == "" {
		return boot, r.kernel.fault(0, "comes out empty")
	}
	for _, s := range r.initrds {
		address, fault := r.renderAddress(s)
		if fault != nil {
			return boot, fault
		}
		if address != "" {
			boot.Initrd = append(boot.Initrd, address)
		}
	}
	if r.shim != nil {
		if boot.Shim, fault = r.renderAddress(r.shim); fault != nil {
			return boot, fault
		}
	}
	if boot.Args, fault = r.renderArguments(r.osArgs); fault != nil {
		return boot, fault
	}
	own, fault := r.renderOwnArguments()
	// Ours go first, since Linux hands all that follows a -- to init.
	boot.Args = slices.Concat(r.missingArguments(own), boot.Args, own)
	return boot, fault
}

// renderAddress turns a path under /assets/, or a URL, into a URL. A template may leave it empty.
func (r *rendering) renderAddress(s *source) (string, *Fault) {
	output, fault := r.execute(s)
	if fault == nil {
		fault = checkIPXEValues(s, output)
	}
	text := strings.TrimSpace(output.String())
	if fault != nil || text == "" {
		return "", fault
	}
	if address, name, fault := r.assetURL(s, text); name != "" || fault != nil {
		return address, fault
	}
	scheme, _, _ := strings.Cut(text, "://")
	if !slices.Contains([]string{"http", "https", "tftp"}, scheme) || scheme == text || !ipxesyntax.IsArgument(text) {
		return "", s.fault(0, "%.100q is neither a path under /assets/ nor an http, https or tftp URL without spaces", text)
	}
	if scheme == "https" {
		r.warnings = append(r.warnings, s.fault(0, "GRUB and many iPXE builds, Debian's among them, cannot use HTTPS; put the file in assets/"))
	}
	return text, nil
}

// assetURL turns a path under /assets/ into a URL, and the file's name. For any other text both are empty.
func (r *rendering) assetURL(s *source, text string) (address, name string, fault *Fault) {
	name, isAsset := strings.CutPrefix(strings.TrimPrefix(text, "/"), "assets/")
	if !isAsset {
		return "", "", nil
	}
	if !fs.ValidPath(name) {
		return "", "", s.fault(0, "%.100q is not the path of a file within /assets/", text)
	}
	return r.Server + (&url.URL{Path: "/assets/" + name}).EscapedPath(), name, nil
}
