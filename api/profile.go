package api

import (
	"maps"
	"slices"
)

// Profile says what machines boot and how they are configured. Its texts are templates.
type Profile struct {
	Meta
	Vars               Vars              `json:"vars,omitempty" doc:"Values for templates. A machine's own come over them."`
	OS                 *OS               `json:"os,omitempty" doc:"An entry of the catalogue, which fills in the kernel, the initrds and the installer."`
	Boot               *Boot             `json:"boot,omitempty" doc:"A kernel to boot or, beside os or install.image, what to add to theirs."`
	Script             string            `json:"script,omitempty" doc:"A whole iPXE script, in place of os and boot."`
	Install            *Install          `json:"install,omitempty" doc:"Without this, the profile boots into RAM at every network boot."`
	Bootstrap          *System           `json:"bootstrap,omitempty" doc:"Its units and commands come before those of system."`
	System             *System           `json:"system,omitempty"`
	Network            *Network          `json:"network,omitempty"`
	CloudInit          *CloudInit        `json:"cloudInit,omitempty"`
	Ignition           string            `json:"ignition,omitempty" doc:"Butane or Ignition JSON."`
	Templates          map[string]string `json:"templates,omitempty" doc:"Any other files, by name. templateURL gives their addresses."`
	MaxIgnitionVersion string            `json:"maxIgnitionVersion,omitempty" doc:"The newest Ignition spec that the image reads, such as 3.3.0."`
	Loader             string            `json:"loader,omitempty" doc:"The file that firmware loads by TFTP, in place of the default."`
	Verbatim           bool              `json:"verbatim,omitempty" doc:"The texts are not templates."`
	ExposeSecrets      bool              `json:"exposeSecrets,omitempty" doc:"Templates may call secret, although the boot network can read the result."`
	Status             *ProfileStatus    `json:"status,omitempty" readOnly:"true" doc:"Ignored on writes."`
}

// ProfileStatus is what the server has pinned in a revision.
type ProfileStatus struct {
	OSVersion string `json:"osVersion" doc:"The release that os.version stands for."`
}

// Boot is a kernel with its initrds and arguments.
type Boot struct {
	Kernel string   `json:"kernel,omitempty" doc:"A path under /assets/, or a URL."`
	Initrd []string `json:"initrd,omitempty" doc:"Paths under /assets/, or URLs."`
	Shim   string   `json:"shim,omitempty" doc:"For iPXE under Secure Boot: the shim that trusts this kernel. A path under /assets/, or a URL."`
	Args   []string `json:"args,omitempty" doc:"Kernel arguments. Those that the initrds and the config need are added."`
}

// CloudInit is the config of a system that runs cloud-init.
type CloudInit struct {
	UserData      string `json:"userData,omitempty"`
	VendorData    string `json:"vendorData,omitempty"`
	NetworkConfig string `json:"networkConfig,omitempty"`
}

const (
	maxInitrds   = 16
	maxTemplates = 256
)

// Validate implements Resource. It looks neither inside the templates nor at the catalogue.
func (p *Profile) Validate() []Finding {
	var f findings
	f.checkMeta(&p.Meta)
	f.checkBoot(p)
	f.checkLoader(p.Loader)
	if p.OS != nil {
		for _, finding := range p.OS.Validate() {
			f.add("os."+finding.Field, "%s", finding.Message)
		}
	}
	if p.Install != nil {
		f.checkInstall(p.Install)
		if p.Install.Answers != "" && (p.OS == nil || p.Install.Image != "") {
			f.add("install.answers", "is for the installer of an os; without os, or with install.image, none runs")
		}
	}
	f.checkSystem("bootstrap", p.Bootstrap)
	f.checkSystem("system", p.System)
	f.checkNetwork(p.Network)
	f.checkCount("templates", len(p.Templates), maxTemplates)
	for _, name := range slices.Sorted(maps.Keys(p.Templates)) {
		f.checkName("templates", name)
	}
	return f
}

func (f *findings) checkBoot(p *Profile) {
	hasKernel := p.OS != nil || (p.Install != nil && p.Install.Image != "")
	switch {
	case p.Boot == nil && p.Script == "" && !hasKernel:
		f.add("boot", "is missing: a profile needs os, boot with a kernel, an iPXE script, or install.image")
	case p.Boot != nil && p.Script != "":
		f.add("script", "cannot stand beside boot: keep one of the two")
	case p.OS != nil && p.Script != "":
		f.add("script", "cannot stand beside os: keep one of the two")
	case p.Boot != nil && p.Boot.Kernel == "" && !hasKernel:
		f.add("boot.kernel", "is missing")
	case p.Boot != nil:
		f.checkCount("boot.initrd", len(p.Boot.Initrd), maxInitrds)
	}
}
