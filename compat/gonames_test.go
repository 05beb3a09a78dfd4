// Package compat_test holds the promises in docs/compatibility.md.
package compat_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"

	"github.com/firesteel/firesteel/internal/promise"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestPromisedGoNames(t *testing.T) {
	for baseline, folder := range map[string]string{"go.txtar": "..", "go-capi.txtar": "../capi"} {
		t.Run(baseline, func(t *testing.T) {
			m := loadModule(t, folder)
			promise.Hold(t, "testdata/"+baseline, m.stubs(), func(baseline string) []string { return m.breaks(t, baseline) })
		})
	}
}

// module is the present state of a Go module.
type module struct {
	folder string
	own    map[string]bool // by import path, internal packages too
	public []*types.Package
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func loadModule(t *testing.T, folder string) module {
	// The test cache does not see what the go command reads. This has it notice any changed file.
	Must(t, filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return nil
	}))
	m := module{folder: folder, own: map[string]bool{}}
	var paths []string
	for _, pkg := range load(t, folder, packages.NeedFiles, "./...") {
		m.own[pkg.PkgPath] = true
		if pkg.Name != "main" && len(pkg.GoFiles) > 0 && !isInternal(pkg.PkgPath) {
			paths = append(paths, pkg.PkgPath)
		}
	}
	for _, pkg := range load(t, folder, packages.NeedTypes, paths...) {
		m.public = append(m.public, pkg.Types)
	}
	return m
}

func load(t *testing.T, folder string, mode packages.LoadMode, patterns ...string) []*packages.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Dir: folder, Mode: packages.NeedName | mode}, patterns...)
	Must(t, err)
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			t.Fatalf("cannot load %s: %v", pkg.PkgPath, pkg.Errors)
		}
	}
	return loaded
}

// breaks has apidiff compare the stubs in baseline with the real packages.
func (m module) breaks(t *testing.T, baseline string) (breaks []string) {
	old := stubImporter{files: token.NewFileSet(), stubs: map[string]*ast.File{}, checked: map[string]*types.Package{}}
	for _, file := range txtar.Parse([]byte(baseline)).Files {
		var err error
		old.stubs[file.Name], err = parser.ParseFile(old.files, file.Name, file.Data, parser.SkipObjectResolution)
		Must(t, err)
	}
	// One load gives both sides the same types from outside the module.
	var paths []string
	for path, stub := range old.stubs {
		if m.own[path] {
			paths = append(paths, path)
		}
		for _, spec := range stub.Imports {
			if imported, _ := strconv.Unquote(spec.Path.Value); old.stubs[imported] == nil {
				paths = append(paths, imported)
			}
		}
	}
	old.present = map[string]*types.Package{}
	if len(paths) > 0 {
		for _, pkg := range load(t, m.folder, packages.NeedTypes, paths...) {
			old.present[pkg.PkgPath] = pkg.Types
		}
	}
	for _, path := range slices.Sorted(maps.Keys(old.stubs)) {
		was, err := old.Import(path)
		Must(t, err)
		now := old.present[path]
		if now == nil || now.Name() == "main" {
			breaks = append(breaks, path+": package removed")
			continue
		}
		for _, change := range apidiff.Changes(was, now).Changes {
			if !change.Compatible {
				breaks = append(breaks, path+": "+change.Message)
			}
		}
	}
	return breaks
}

// stubImporter gives the baseline's packages, and for all others the present ones.
type stubImporter struct {
	files            *token.FileSet
	stubs            map[string]*ast.File
	checked, present map[string]*types.Package
}

func (s stubImporter) Import(path string) (_ *types.Package, err error) {
	if s.stubs[path] == nil {
		return s.present[path], nil
	}
	if s.checked[path] == nil {
		config := types.Config{Importer: s, IgnoreFuncBodies: true}
		if s.checked[path], err = config.Check(path, s.files, []*ast.File{s.stubs[path]}, nil); err != nil {
			return nil, fmt.Errorf("the baseline no longer compiles: %w", err)
		}
	}
	return s.checked[path], nil
}

func TestWhatBreaksGoNames(t *testing.T) {
	const source = `package a
import ("example.test/m/internal/in"; "io")
const Size, Name = 1 << 3, "a"
var Default Options
type Backend interface{ io.Closer; Load(key string) error }
type Options struct { Limit int; Inner in.Inner; base; hidden bool }
type base struct{ Promoted string }
type List[T any] struct{ Items []T }
func (l *List[T]) Add(more ...T) {}
func Open[T any](path string) (*List[T], error) { return nil, nil }
`
	folder := t.TempDir()
	files := map[string]string{
		"go.mod": "module example.test/m\ngo 1.26", "a/a.go": source, "b/b.go": "package b",
		"internal/in/in.go": "package in\ntype Inner struct{ Deep int }\nfunc Free() {}",
	}
	WriteTree(t, folder, files)
	baseline := loadModule(t, folder).stubs()
	for _, c := range []struct{ file, from, to, want string }{
		{"a/a.go", "hidden bool", "other string; More int", ""},
		{"internal/in/in.go", "Free", "Renamed", ""},
		{"a/a.go", "Load(key string) error", "Load(key string) error; Save()", "Backend.Save: added"},
		{"a/a.go", "(path string)", "(path string, more ...int)", "Open: changed"},
		{"a/a.go", "Limit int", "Limit int64", "Options.Limit: changed from int to int64"},
		{"a/a.go", "Add(", "Append(", "Add: removed"},
		{"a/a.go", "1 << 3", "1 << 4", "Size: value changed"},
		{"a/a.go", "hidden bool", "hidden []bool", "Options: old is comparable, new is not"},
		{"a/a.go", "Promoted", "promoted", "Promoted: removed"},
		{"internal/in/in.go", "Deep", "Other", "Inner.Deep: removed"},
		{"b/b.go", "package b", "package main", "example.test/m/b: package removed"},
	} {
		WriteTree(t, folder, files)
		WriteFile(t, filepath.Join(folder, c.file), strings.Replace(files[c.file], c.from, c.to, 1))
		m := module{folder: folder, own: map[string]bool{"example.test/m/a": true, "example.test/m/b": true, "example.test/m/internal/in": true}}
		found := strings.Join(m.breaks(t, baseline), "\n")
		if (found == "") != (c.want == "") || !strings.Contains(found, c.want) {
			t.Errorf("with %q for %q: want the break %q, and got %q", c.to, c.from, c.want, found)
		}
	}
}
