package web

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
)

// variables is what a template sees. Its types matter: a number is a float64, and index gives "" for a label that is absent.
func variables(group *folder.Entry, query Query) map[string]any {
	data := map[string]any{}
	_ = json.Unmarshal(group.Metadata, &data) // it is an object, or empty
	for _, key := range slices.Sorted(maps.Keys(group.Wants)) {
		data[strings.ToLower(key)] = group.Wants[key]
	}
	data["request"] = map[string]any{"query": map[string]string(query.Labels), "raw_query": query.Raw}
	return data
}

// environment writes a line for each variable, in order, so that its signature holds.
func environment(data map[string]any) string {
	lines := flatten("", data)
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func flatten[T any](prefix string, values map[string]T) (lines []string) {
	for key, value := range values {
		switch name := prefix + strings.ToUpper(key); value := any(value).(type) {
		case string, bool, float64:
			lines = append(lines, fmt.Sprintf("%s=%v\n", name, value))
		case map[string]any:
			lines = append(lines, flatten(name+"_", value)...)
		case map[string]string:
			lines = append(lines, flatten(name+"_", value)...)
		}
	}
	return lines
}

func (s *Site) read(kind folder.Kind, name string) ([]byte, error) {
	if name == "" {
		return nil, fmt.Errorf("its profile has no %s_id", kind)
	}
	data, err := s.Folder.Read(kind, name)
	if err != nil {
		return nil, fmt.Errorf("its profile's template cannot be read: %w", err)
	}
	return data, nil
}

func (s *Site) execute(kind folder.Kind, name string, group *folder.Entry, query Query) (string, error) {
	source, err := s.read(kind, name)
	if err != nil {
		return "", err
	}
	var output boundedText
	parsed, err := template.New(string(kind) + "/" + name).Option("missingkey=error").Parse(string(source))
	if err == nil {
		err = parsed.Execute(&output, variables(group, query))
	}
	if err != nil {
		return "", fmt.Errorf("its template fails: %.500s", strings.TrimPrefix(err.Error(), "template: "))
	}
	return output.text.String(), nil
}

const maxOutputBytes = 32 << 20

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxOutputBytes {
		return 0, fmt.Errorf("it writes more than %d MiB", maxOutputBytes>>20)
	}
	return b.text.Write(data)
}
