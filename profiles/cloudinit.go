package profiles

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/internal/yamldoc"
	"github.com/firesteel/firesteel/profiles/internal/firstboot"
	"github.com/firesteel/firesteel/profiles/internal/tmpl"
)

// NoCloud is the files that cloud-init's NoCloud source reads.
type NoCloud struct {
	MetaData, UserData, VendorData string
	NetworkConfig                  string // empty if there is to be no such file
}

// ByName has each file under the name that cloud-init asks for.
func (n NoCloud) ByName() map[string]string {
	files := map[string]string{"meta-data": n.MetaData, "user-data": n.UserData, "vendor-data": n.VendorData}
	if n.NetworkConfig != "" {
		files["network-config"] = n.NetworkConfig
	}
	return files
}

// CloudInit renders the profile's and the machine's settings with the profile's cloudInit, and also returns
// warnings. Its errors are of type *Fault, or ErrNoConfig.
func (p *Profile) CloudInit(in Input) (NoCloud, []*Fault, error) {
	if !p.HasCloudInit(in.Machine) && p.misfit(in) == nil {
		return NoCloud{}, nil, p.lacks("cloud-init", "cloudInit", in.Machine)
	}
	return render(p, in, (*rendering).renderCloudInit)
}

func (r *rendering) renderCloudInit() (files NoCloud, fault *Fault) {
	plan, fault := r.renderPlan()
	if fault != nil {
		return files, fault
	}
	// Neither name has a character that Go and YAML would quote differently.
	files.MetaData = fmt.Sprintf("instance-id: %q\nlocal-hostname: %q\n", r.Machine.Name, plan.Hostname)
	own, fault := r.renderCloudText(r.userData)
	if fault != nil {
		return files, fault
	}
	whole, fault := r.withOwnersUserData(own)
	if fault != nil {
		return files, fault
	}
	var err error
	if files.UserData, err = plan.UserData(whole); err != nil {
		return files, r.userData.fault(0, "cannot be merged with system: %v", err)
	}
	if files.NetworkConfig, fault = r.renderNetworkConfig(); fault != nil {
		return files, fault
	}
	if files.VendorData, fault = r.renderCloudText(r.vendorData); fault != nil {
		return files, fault
	}
	for _, key := range []string{"ssh_authorized_keys", "write_files", "runcmd"} {
		if line := "\n" + key + ":"; strings.Contains(files.VendorData, line) && strings.Contains(files.UserData, line) {
			r.warnings = append(r.warnings, r.vendorData.fault(0, "its %s is hidden by that of the user-data, which system is written to; move it to userData", key))
		}
	}
	if len(plan.Bootstrap.SSHKeys)+len(plan.Profile.SSHKeys)+len(plan.Machine.SSHKeys) > 0 && lacksDefaultUser(own) {
		r.warnings = append(r.warnings, r.userData.fault(0, "its users leave out the default user, who would get sshKeys; add the entry default"))
	}
	switch {
	case !r.configIsForDisk() || plan.Reports():
	case files.VendorData == "":
		files.VendorData = r.reportScript()
	default:
		files.VendorData = firstboot.MIMEArchive(files.VendorData, r.reportScript())
	}
	return files, nil
}

func lacksDefaultUser(userData string) bool {
	var config struct{ Users *[]yaml.Node }
	return strings.HasPrefix(userData, "#cloud-config") && yaml.Unmarshal([]byte(userData), &config) == nil && config.Users != nil &&
		!slices.ContainsFunc(*config.Users, func(user yaml.Node) bool { return user.Value == "default" })
}

func (r *rendering) renderNetworkConfig() (string, *Fault) {
	own, fault := r.renderCloudText(r.networkConfig)
	switch given := r.hasNetwork(r.Machine); {
	case fault != nil:
		return "", fault
	case own != "" && given:
		return "", r.networkConfig.fault(0, "cannot stand beside network, of the profile or the machine: keep one of the two")
	case own != "", r.installsKeyfiles(), !given && !r.UsesInstaller():
		return own, nil
	}
	network, fault := r.renderNetwork()
	if fault != nil {
		return "", fault
	}
	return network.Netplan(), nil
}

// cloud-init passes over, with no more than a line in its log, data that starts in any other way.
var cloudHeaders = []string{"#cloud-config", "#!", "## template: jinja", "#include", "#cloud-boothook", "#part-handler", "Content-Type:", "MIME-Version:"}

func (r *rendering) renderCloudText(s *source) (string, *Fault) {
	output, fault := r.execute(s)
	whole := output.String()
	if fault != nil || strings.TrimSpace(whole) == "" {
		return "", fault
	}
	text := strings.TrimLeftFunc(whole, unicode.IsSpace)
	starts := func(header string) bool { return strings.HasPrefix(text, header) }
	switch {
	case s == r.networkConfig:
		text = whole
	case !slices.ContainsFunc(cloudHeaders, starts):
		return "", s.fault(1, "must start with a line that cloud-init knows, such as #cloud-config or #!/bin/sh")
	case starts("#!") || starts("#cloud-boothook"):
		return text, checkShellValues(s, output)
	case !starts("#cloud-config"): // it need not be YAML until cloud-init has expanded it
		return text, checkYAMLValues(s, output)
	}
	if fault := checkYAMLValues(s, output); fault != nil {
		return "", fault
	}
	return text, checkYAMLSyntax(s, output)
}

func checkYAMLSyntax(s *source, output tmpl.Output) *Fault {
	for _, err := range yamldoc.Documents([]byte(output.String())) {
		if err != nil {
			return s.fault(output.TemplateLine(err.Line), "%s", err.Message)
		}
	}
	return nil
}
