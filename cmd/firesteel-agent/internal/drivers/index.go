package drivers

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// index is what depmod wrote about a kernel's modules.
type index struct {
	modules map[string]*module // by name
	aliases []alias
}

type module struct {
	file          string
	needs         []string // names
	before, after []string // names or aliases that it works better with, or uses without linking to
}

type alias struct {
	prefix, pattern, module string // the prefix has no wildcard, and rules out most aliases cheaply
}

func readIndex(folder fs.FS) (*index, error) {
	dependencies, err1 := fs.ReadFile(folder, "modules.dep")
	aliases, err2 := fs.ReadFile(folder, "modules.alias")
	soft, err3 := fs.ReadFile(folder, "modules.softdep")
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	x := &index{modules: map[string]*module{}}
	for line := range strings.Lines(string(dependencies)) {
		if file, needs, ok := strings.Cut(line, ":"); ok {
			m := &module{file: file}
			for need := range strings.FieldsSeq(needs) {
				m.needs = append(m.needs, moduleName(need))
			}
			x.modules[moduleName(file)] = m
		}
	}
	for line := range strings.Lines(string(aliases)) {
		if words := strings.Fields(line); len(words) == 3 && words[0] == "alias" {
			pattern := withoutSlashes(words[1])
			x.aliases = append(x.aliases, alias{pattern[:strings.IndexAny(pattern+"*", "*?[")], pattern, moduleName(words[2])})
		}
	}
	for line := range strings.Lines(string(soft)) {
		if words := strings.Fields(line); len(words) > 2 && words[0] == "softdep" && x.modules[moduleName(words[1])] != nil {
			x.modules[moduleName(words[1])].addSoft(words[2:])
		}
	}
	return x, nil
}

func (m *module) addSoft(words []string) {
	list := new([]string) // words before either keyword mean nothing
	for _, word := range words {
		switch word {
		case "pre:":
			list = &m.before
		case "post:":
			list = &m.after
		default:
			*list = append(*list, word)
		}
	}
}

func moduleName(file string) string {
	return strings.ReplaceAll(strings.TrimSuffix(path.Base(file), ".ko"), "-", "_")
}

// withoutSlashes lets path.Match's * stand for any text.
func withoutSlashes(text string) string { return strings.ReplaceAll(text, "/", "|") }

// resolve returns the names of the modules for a name or a hardware ID.
func (x *index) resolve(id string) []string {
	if name := strings.ReplaceAll(id, "-", "_"); x.modules[name] != nil {
		return []string{name}
	}
	id = withoutSlashes(id)
	var names []string
	for _, a := range x.aliases {
		if !strings.HasPrefix(id, a.prefix) || slices.Contains(names, a.module) {
			continue
		}
		if matched, err := path.Match(a.pattern, id); err == nil && matched {
			names = append(names, a.module)
		}
	}
	return names
}
