package profiles

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/firesteel/firesteel/internal/yamldoc"
)

// NoCloud is the files that cloud-init's NoCloud source reads.
type NoCloud struct {
	MetaData, UserData, VendorData string
	NetworkConfig                  string // empty if there is to be no such file
}

// CloudInit renders the files of a profile that has cloudInit. Its errors are of type *Fault.
func (p *Profile) CloudInit(in Input) (NoCloud, error) {
	files, _, err := render(p, in, (*rendering).renderCloudInit)
	return files, err
}

func (r *rendering) renderCloudInit() (files NoCloud, fault *Fault) {
	// A name has no character that Go and YAML would quote differently.
	files.MetaData = fmt.Sprintf("instance-id: %q\nlocal-hostname: %[1]q\n", r.Machine.Name)
	if files.UserData, fault = r.renderCloudText(r.userData); fault != nil {
		return files, fault
	}
	if files.NetworkConfig, fault = r.renderCloudText(r.networkConfig); fault != nil {
		return files, fault
	}
	own, fault := r.renderCloudText(r.vendorData)
	if strings.HasPrefix(own, "Content-Type:") || strings.HasPrefix(own, "MIME-Version:") {
		return files, r.vendorData.fault(1, "cannot be MIME, since it becomes a part of the archive that holds the first boot's report")
	}
	if files.VendorData = r.reportScript(); own != "" {
		files.VendorData = mimeArchive(own, files.VendorData)
	}
	return files, fault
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
	for _, err := range yamldoc.Documents([]byte(whole)) {
		if err != nil {
			return "", s.fault(output.TemplateLine(err.Line), "%s", err.Message)
		}
	}
	return text, nil
}

// mimeArchive joins texts. As text/plain, each is told by its first line.
func mimeArchive(texts ...string) string {
	boundary := fmt.Sprintf("=%.16x", sha256.Sum256([]byte(strings.Join(texts, ""))))
	var archive strings.Builder
	fmt.Fprintf(&archive, "Content-Type: multipart/mixed; boundary=%q\nMIME-Version: 1.0\n", boundary)
	for _, text := range texts {
		fmt.Fprintf(&archive, "\n--%s\nContent-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: base64\n\n%s", boundary, base64.StdEncoding.EncodeToString([]byte(text)))
	}
	fmt.Fprintf(&archive, "\n--%s--\n", boundary)
	return archive.String()
}
