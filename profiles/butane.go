package profiles

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	butane "github.com/coreos/ignition/v2/butane/config"
	"github.com/coreos/ignition/v2/butane/config/common"
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/vcontext/report"
	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/internal/yamldoc"
	"github.com/firesteel/firesteel/profiles/internal/tmpl"
)

// translate renders s as Ignition JSON, which is nil if the template leaves nothing.
func (r *rendering) translate(s *source) (part, *Fault) {
	output, fault := r.execute(s)
	if fault == nil {
		fault = checkYAMLValues(s, output)
	}
	text := output.String()
	if fault != nil || strings.TrimSpace(text) == "" {
		return part{}, fault
	}
	result := part{source: s, json: []byte(text)}
	fromButane := !isIgnitionJSON(text)
	if fault = checkSize(s, output, text, fromButane); fault != nil {
		return part{}, fault
	}
	if fromButane {
		if result.json, fault = r.runButane(s, output, text); fault != nil {
			return part{}, fault
		}
	}
	version, found, err := util.GetConfigVersion(result.json)
	if err != nil {
		return part{}, r.takeReport(s, output, found, fmt.Errorf("ignition.version: %w", err))
	}
	if result.spec, fault = r.allowedSpec(s, version.String()); fault != nil || fromButane {
		return result, fault
	}
	found, err = specs[result.spec].validate(result.json)
	return result, r.takeReport(s, output, found, err)
}

var variantKey = regexp.MustCompile(`^\s*\{[^{]*\bvariant"?\s*:`)

// isIgnitionJSON tells Ignition from Butane, which as YAML may also be written in braces.
func isIgnitionJSON(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && !variantKey.MatchString(text)
}

// Without FilesDir, Butane refuses local: sources, by which a profile could read the server's files.
// Without compression it is three times as fast, and its output can be read.
var butaneOptions = common.TranslateBytesOptions{Raw: true, TranslateOptions: common.TranslateOptions{NoResourceAutoCompression: true}}

// The time that Butane and Ignition take grows with the square of a map's keys.
var configLimit = yamldoc.Size{Values: 50_000, Bytes: 8 << 20, Keys: 1000}

// checkSize also finds Butane's syntax errors, for a better line than Butane gives.
func checkSize(s *source, output tmpl.Output, text string, isButane bool) *Fault {
	documents := 0
	for document, err := range yamldoc.Documents([]byte(text)) {
		if err == nil {
			_, err = yamldoc.Measure(document, configLimit)
		}
		if err != nil {
			return s.fault(output.TemplateLine(err.Line), "%s", err.Message)
		}
		if document.Kind == yaml.ScalarNode {
			return s.fault(1, "is not a config; this field takes the text itself, in a block that starts with |, and not a file's name")
		}
		if documents++; documents > 1 && isButane {
			return s.fault(output.TemplateLine(document.Line), "has a second YAML document, which Butane would drop")
		}
	}
	return nil
}

var lineInError = regexp.MustCompile(`line (\d+): (.*)`)

func (r *rendering) runButane(s *source, output tmpl.Output, text string) ([]byte, *Fault) {
	var found report.Report
	var err error
	config := s.stencils.translate(text, func() (config []byte, clean bool) {
		config, found, err = butane.TranslateBytes([]byte(text), butaneOptions)
		return config, err == nil && len(found.Entries) == 0
	})
	if errors.Is(err, common.ErrNoVariant) {
		return nil, s.fault(1, "is neither Ignition JSON nor Butane, which needs variant and version, such as flatcar and 1.0.0")
	}
	return config, r.takeReport(s, output, found, err)
}

// takeReport keeps the warnings that Butane or Ignition gave, and returns their first error.
func (r *rendering) takeReport(s *source, output tmpl.Output, found report.Report, err error) *Fault {
	const maxWarnings = 50
	for _, entry := range found.Entries {
		if !entry.Kind.IsFatal() && len(r.warnings) >= maxWarnings {
			continue
		}
		line, message := 0, reword(entry.Message)
		if start := entry.Marker.StartP; start != nil {
			line = output.TemplateLine(int(start.Line))
		}
		if entry.Context.Len() > 0 {
			message = strings.TrimPrefix(entry.Context.String(), "$.") + ": " + message
		}
		if entry.Kind.IsFatal() {
			return s.fault(line, "%s", message)
		}
		r.warnings = append(r.warnings, s.fault(line, "%s", message))
	}
	if err == nil {
		return nil
	}
	if match := lineInError.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		return s.fault(output.TemplateLine(line), "%s", reword(match[2]))
	}
	return s.fault(0, "%s", reword(err.Error()))
}

var (
	butaneHeader  = regexp.MustCompile(`(?m)^(?:variant|version):.*\n`)
	versionInJSON = regexp.MustCompile(`^\s*\{\s*"ignition"\s*:\s*\{\s*"version"\s*:\s*"([^"]+)"`)
)

// declaredVersion reads the Ignition spec from the start of a config, or returns "".
func declaredVersion(start string) string {
	header := strings.Join(butaneHeader.FindAllString(start, 2), "")
	if config, _, err := butane.TranslateBytes([]byte(header), butaneOptions); err == nil {
		start = string(config)
	}
	if match := versionInJSON.FindStringSubmatch(start); match != nil {
		return match[1]
	}
	return ""
}
