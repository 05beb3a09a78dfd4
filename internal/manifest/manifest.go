// Package manifest turns the files that people apply into resources that remember where they were written.
package manifest

import (
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/suggest"
	"github.com/firesteel/firesteel/internal/yamldoc"
)

const (
	// MaxBytes is how large the files of one apply may be together.
	MaxBytes = 64 << 20
	// MaxFindings is how many errors or warnings are worth reporting at once.
	MaxFindings = 20

	maxDocuments = 100_000
)

var (
	resourceLimit = yamldoc.Size{Values: 100_000, Bytes: 4 << 20}
	applyLimit    = yamldoc.Size{Values: 2 * yamldoc.MaxValues, Bytes: 2 * MaxBytes}
)

// File is the content of one file. Name is for messages and to tell a spreadsheet, and may be empty.
type File struct {
	Name string
	Data []byte
}

// Parse reads every resource in files. The documents are of use only if there are no findings.
func Parse(files ...File) ([]*Document, []api.Finding) {
	var r reader
	r.readFiles(files)
	return r.documents, r.findings
}

// ParseOne reads the single resource in data, whose kind and name may be left out but may not differ.
func ParseOne(data []byte, kind api.Kind, name string) (*Document, []api.Finding) {
	r := reader{kind: kind, name: name}
	r.readFiles([]File{{Data: data}})
	if len(r.findings) > 0 {
		return nil, r.findings
	}
	if len(r.documents) != 1 {
		return nil, []api.Finding{{Message: fmt.Sprintf("the body has %d resources, and this route takes one", len(r.documents))}}
	}
	document := r.documents[0]
	switch meta := document.Resource.Metadata(); {
	case meta.Kind != kind:
		return nil, []api.Finding{document.Finding("kind", 0, "the URL is for a "+kind.Singular())}
	case !strings.EqualFold(meta.Name, name):
		return nil, []api.Finding{document.Finding("name", 0, fmt.Sprintf("the URL is for %q", name))}
	}
	return document, nil
}

type reader struct {
	kind api.Kind // for documents that give none
	name string   // likewise

	file      string
	documents []*Document
	findings  []api.Finding
	size      yamldoc.Size
	gaveUp    bool
}

func (r *reader) readFiles(files []File) {
	empty := true
	for _, file := range files {
		if r.file = file.Name; r.kind == "" && file.IsSheet() {
			if r.readSheet(file.Data); r.stops() {
				return
			}
			empty = false
			continue
		}
		for root, err := range yamldoc.Documents(file.Data) {
			empty = false
			if err != nil {
				r.fail(err.Line, "", err.Message)
				break
			}
			for _, node := range resourceNodes(root) {
				if r.readResource(yamldoc.Resolve(node)); r.stops() {
					return
				}
			}
		}
	}
	if empty && len(files) > 0 {
		r.fail(0, "", "there is no resource here: the input is empty")
	}
}

// stops reports whether reading on is of no use, and drops the findings beyond the limit.
func (r *reader) stops() bool {
	r.findings = r.findings[:min(len(r.findings), MaxFindings)]
	return r.gaveUp || len(r.findings) == MaxFindings
}

func (r *reader) fail(line int, field, message string) {
	r.findings = append(r.findings, api.Finding{File: r.file, Line: line, Field: field, Message: message})
}

// resourceNodes unwraps a list, bare or in the form that the API returns.
func resourceNodes(root *yaml.Node) []*yaml.Node {
	if root.Kind == yaml.SequenceNode {
		return root.Content
	}
	var items *yaml.Node
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		switch key, value := root.Content[i].Value, root.Content[i+1]; {
		case key == "items" && items == nil && value.Kind == yaml.SequenceNode:
			items = value
		case key != "next":
			return []*yaml.Node{root}
		}
	}
	if items == nil {
		return []*yaml.Node{root}
	}
	return items.Content
}

func (r *reader) readResource(node *yaml.Node) {
	if yamldoc.IsNull(node) || !r.withinLimits(node) {
		return
	}
	if node.Kind != yaml.MappingNode {
		message := "want a resource, with a kind and a name, and found " + describe(node)
		if node.Kind == yaml.ScalarNode && strings.ContainsAny(node.Value, ",;\t") {
			message += "; a spreadsheet needs a header such as name,mac"
		}
		r.fail(node.Line, "", message)
		return
	}
	d := decoder{document: &Document{file: r.file, line: node.Line}}
	fields := d.entries(node, "")
	resource := r.newResource(node, fields)
	if resource == nil {
		return
	}
	meta := resource.Metadata()
	kind := meta.Kind
	d.document.Resource, meta.Name = resource, r.name
	d.decodeFields(fields, reflect.ValueOf(resource).Elem(), "")
	meta.Kind = kind
	if len(d.faults) == 0 {
		for _, finding := range resource.Validate() {
			r.findings = append(r.findings, d.document.Finding(finding.Field, 0, finding.Message))
		}
		if cluster, ok := resource.(*api.Cluster); ok {
			r.findings = append(r.findings, checkObjects(d.document, cluster.Manifests)...)
		}
	}
	for _, fault := range d.faults {
		fault.File, fault.Kind, fault.Name = r.file, kind, meta.Name
		r.findings = append(r.findings, fault)
	}
	r.documents = append(r.documents, d.document)
}

func (r *reader) withinLimits(node *yaml.Node) bool {
	size, err := yamldoc.Measure(node, resourceLimit)
	if err != nil {
		r.fail(err.Line, "", err.Message)
		r.gaveUp = true
		return false
	}
	excess := r.count(size, "with YAML aliases expanded")
	if excess != "" {
		r.fail(node.Line, "", excess)
	}
	return excess == ""
}

// count adds one resource to the apply, and returns the limit that this passes, or "". measured says how size came about.
func (r *reader) count(size yamldoc.Size, measured string) (excess string) {
	r.size.Values += size.Values
	r.size.Bytes += size.Bytes
	switch {
	case len(r.documents) == maxDocuments:
		excess = fmt.Sprintf("one apply takes up to %d resources", maxDocuments)
	case r.size.Values > applyLimit.Values || r.size.Bytes > applyLimit.Bytes:
		excess = fmt.Sprintf("%s, one apply takes up to %d values and %d MiB", measured, applyLimit.Values, applyLimit.Bytes>>20)
	default:
		return ""
	}
	r.gaveUp = true
	return excess
}

func (r *reader) newResource(node *yaml.Node, fields []entry) api.Resource {
	var kinds []string
	for _, kind := range api.Kinds() {
		kinds = append(kinds, string(kind))
	}
	for _, field := range fields {
		if field.key.Value != "kind" || field.value.Value == "" {
			continue
		}
		for _, kind := range api.Kinds() {
			if strings.EqualFold(strings.TrimSpace(field.value.Value), string(kind)) {
				return kind.New()
			}
		}
		if field.value.Value == "OperatingSystemProfile" {
			r.fail(field.key.Line, "kind", "is KubeOne's; `firesteel convert` turns it into a Profile")
			return nil
		}
		r.fail(field.key.Line, "kind", suggest.Unknown("kind", field.value.Value, kinds))
		return nil
	}
	if r.kind == "" {
		r.fail(node.Line, "kind", "is missing; use one of "+strings.Join(kinds, ", "))
	}
	return r.kind.New()
}
