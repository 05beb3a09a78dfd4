package profiles

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/catalogue"
	"github.com/firesteel/firesteel/internal/suggest"
	"github.com/firesteel/firesteel/profiles/internal/installscript"
)

const installScript = "install.sh"

// UsesInstaller reports whether the installer of the profile's OS does the work.
func (p *Profile) UsesInstaller() bool {
	return p.spec.Install != nil && p.bootsOS() && p.os.Installer != nil
}

func (p *Profile) addInstaller(answers string) {
	p.installerFiles = map[string]*source{}
	for name, text := range p.os.Installer.Files {
		p.installerFiles[name] = builtIn("os", text)
		p.installerFiles[name].entryFile = p.os.Name + "/installer/" + name
	}
	if answers != "" {
		p.answers = p.add("install.answers", answers, confidential, func(r *rendering, _ *source) *Fault {
			_, fault := r.renderInstallerFile(r.os.Answers)
			return fault
		})
	}
}

// InstallerFiles names the files that the installer of the profile's OS is served, if that is used.
func (p *Profile) InstallerFiles() []string {
	if !p.UsesInstaller() {
		return nil
	}
	return append(slices.Sorted(maps.Keys(p.installerFiles)), installScript)
}

// InstallerFile renders one of InstallerFiles, or for "" the one with the installer's answers, and also returns
// warnings. Its errors are of type *Fault, or ErrNoConfig.
func (p *Profile) InstallerFile(in Input, name string) (string, []*Fault, error) {
	if fault := p.misfit(in); fault != nil {
		return "", nil, fault
	}
	names := p.InstallerFiles()
	if names == nil {
		return "", nil, fmt.Errorf("%w: only a profile with os and install, and no image, has an installer's files", ErrNoConfig)
	}
	if name = cmp.Or(name, p.os.Answers, installScript); !slices.Contains(names, name) {
		return "", nil, fmt.Errorf("%w: %s", ErrNoConfig, suggest.Unknown("file", name, names))
	}
	return render(p, in, func(r *rendering) (string, *Fault) { return r.renderInstallerFile(name) })
}

// addInstallerValues gives templates what an installer's own need.
func (r *rendering) addInstallerValues() (fault *Fault) {
	r.env.Data["InstallerURL"] = r.folderURL("installer")
	r.env.Data["Hostname"], fault = r.renderHostname()
	return fault
}

func (r *rendering) renderInstallerFile(name string) (string, *Fault) {
	if name == installScript {
		return r.renderInstallScript()
	}
	sources := []*source{r.installerFiles[name]}
	if name == r.os.Answers && r.answers != nil {
		sources = append(sources, r.answers)
	}
	if fault := r.addInstallerValues(); fault != nil {
		return "", fault
	}
	if path.Ext(name) == ".ign" {
		parts, fault := r.translateEach(sources...)
		if fault != nil {
			return "", fault
		}
		config, fault := r.merge(parts)
		return config.JSON, fault
	}
	text, fault := r.renderFile(sources[0])
	if fault != nil || len(sources) == 1 {
		return text, fault
	}
	return r.addAnswers(text)
}

func (r *rendering) renderInstallScript() (_ string, fault *Fault) {
	release := r.release(r.Arch)
	script := installscript.Script{
		ReportURL: r.reportURL(), OtherReportURLs: r.otherReportURLs(), Hooks: r.os.Installer.Hooks, MAC: r.MAC,
		Release: release, PublisherArch: r.os.Architectures[r.Arch], URL: r.releaseURL(), Origin: r.os.Origin(release),
	}
	if script.BeforeReboot, fault = r.renderBeforeReboot(); fault != nil {
		return "", fault
	}
	if r.answers != nil { // an installer's errors quote them
		if _, fault = r.renderInstallerFile(r.os.Answers); fault != nil {
			return "", fault
		}
	}
	script.Confidential = r.readSecret
	if script.Hostname, fault = r.renderHostname(); fault != nil {
		return "", fault
	}
	if script.KernelArgs, fault = r.renderOwnArguments(); fault != nil {
		return "", fault
	}
	if r.os.Config == catalogue.Ignition {
		config, fault := r.renderIgnition()
		script.Ignition = config.JSON
		return script.Text(), fault
	}
	script.Files, fault = r.renderSeed()
	return script.Text(), fault
}

// installsKeyfiles reports whether the installer sets up the network in cloud-init's place, which finds a bond's
// ports only by their names there.
func (p *Profile) installsKeyfiles() bool {
	return p.UsesInstaller() && p.os.Network == catalogue.NetworkManager
}

// renderSeed is the files by which an installed cloud-init finds its config with no server.
func (r *rendering) renderSeed() ([]api.File, *Fault) {
	seed, fault := r.renderCloudInit()
	if fault != nil {
		return nil, fault
	}
	var files []api.File
	byName := seed.ByName()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, api.File{Path: "/var/lib/cloud/seed/nocloud/" + name, Mode: "0600", Content: byName[name]})
	}
	settings := "datasource_list: [NoCloud]\n"
	if r.installsKeyfiles() && seed.NetworkConfig == "" {
		network, fault := r.renderNetwork()
		if fault != nil {
			return nil, fault
		}
		files, settings = append(files, network.NetworkManager()...), settings+"network: {config: disabled}\n"
	}
	return append(files, api.File{Path: "/etc/cloud/cloud.cfg.d/99-zz-firesteel.cfg", Mode: "0644", Content: settings}), nil
}
