package api

// Profile says what machines boot and how they are configured. Its texts are templates.
type Profile struct {
	Meta
	Vars               Vars       `json:"vars,omitempty" doc:"Values for templates. A machine's own come over them."`
	Boot               *Boot      `json:"boot,omitempty" doc:"A kernel to boot. Give this or script."`
	Script             string     `json:"script,omitempty" doc:"A whole iPXE script. Give this or boot."`
	Install            *Install   `json:"install,omitempty" doc:"Without this, the profile boots into RAM at every network boot."`
	CloudInit          *CloudInit `json:"cloudInit,omitempty" doc:"For an install.image that runs cloud-init."`
	Ignition           string     `json:"ignition,omitempty" doc:"Butane or Ignition JSON."`
	MaxIgnitionVersion string     `json:"maxIgnitionVersion,omitempty" doc:"The newest Ignition spec that the image reads, such as 3.3.0."`
	Loader             string     `json:"loader,omitempty" doc:"The file that firmware loads by TFTP, in place of the default."`
	Verbatim           bool       `json:"verbatim,omitempty" doc:"The texts are not templates."`
	ExposeSecrets      bool       `json:"exposeSecrets,omitempty" doc:"Templates may call secret, although the boot network can read the result."`
}

// Boot is a kernel with its initrds and arguments.
type Boot struct {
	Kernel string   `json:"kernel" doc:"A path under /assets/, or a URL."`
	Initrd []string `json:"initrd,omitempty" doc:"Paths under /assets/, or URLs."`
	Args   []string `json:"args,omitempty" doc:"Kernel arguments. Those that the initrds and Ignition need are added."`
}

const maxInitrds = 16

// Validate implements Resource. It does not look inside the templates.
func (p *Profile) Validate() []Finding {
	var f findings
	f.checkMeta(&p.Meta)
	hasImage := p.Install != nil && p.Install.Image != ""
	switch {
	case p.Boot == nil && p.Script == "" && !hasImage:
		f.add("boot", "is missing: a profile needs boot with a kernel, an iPXE script, or install.image")
	case p.Boot != nil && p.Script != "":
		f.add("script", "cannot stand beside boot: keep one of the two")
	case p.Boot != nil && p.Boot.Kernel == "":
		f.add("boot.kernel", "is missing")
	case p.Boot != nil && len(p.Boot.Initrd) > maxInitrds:
		f.add("boot.initrd", "has %d entries; the limit is %d", len(p.Boot.Initrd), maxInitrds)
	}
	f.checkLoader(p.Loader)
	if p.Install != nil {
		f.checkInstall(p.Install)
	}
	if p.CloudInit != nil && !hasImage {
		f.add("cloudInit", "needs install.image: it is written to the disk with the image")
	}
	return f
}
