package profiles

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"sync"

	butaneutil "github.com/coreos/ignition/v2/butane/base/util"
	butaneyaml "gopkg.in/yaml.v3" // the one that Butane reads with
)

// Butane takes a millisecond for even a small config, and a fleet's mostly differ only in what their files hold. It
// does nothing with that but make a data URL. So a translation is cut at those URLs, and serves for all that are alike.

// outline is a Butane config, told apart into the inline texts of its files and the rest.
type outline struct {
	rest  [sha256.Size]byte
	texts []string
	paths []string // of their files
}

// outlineOf is false for a config in which such a text may count for more.
func outlineOf(config string) (o outline, ok bool) {
	var document butaneyaml.Node
	if butaneyaml.Unmarshal([]byte(config), &document) != nil || len(document.Content) != 1 {
		return o, false
	}
	root := document.Content[0]
	// OpenShift checks the URLs, and the oldest spec spells them otherwise.
	if variant := child(root, "variant").Value; variant != "flatcar" && (variant != "fcos" || child(root, "version").Value == "1.0.0") {
		return o, false
	}
	seen := map[string]bool{}
	for _, file := range child(child(root, "storage"), "files").Content {
		path := child(file, "path").Value
		if seen[path] { // Butane may merge the two
			return o, false
		}
		seen[path] = true
		if contents := child(file, "contents"); len(contents.Content) == 2 {
			if inline := child(contents, "inline"); inline.Kind == butaneyaml.ScalarNode && inline.ShortTag() == "!!str" {
				o.paths = append(o.paths, path)
				o.texts, inline.Value, inline.Style, inline.Tag = append(o.texts, inline.Value), "", 0, "cut out"
			}
		}
	}
	rest, ok := appendShape(make([]byte, 0, len(config)), root)
	o.rest = sha256.Sum256(rest)
	return o, ok
}

// child is an empty node where there is none.
func child(node *butaneyaml.Node, key string) *butaneyaml.Node {
	for i := 0; node.Kind == butaneyaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return new(butaneyaml.Node)
}

// appendShape is false at an alias, by which a text could be in a second place.
func appendShape(shape []byte, node *butaneyaml.Node) (_ []byte, ok bool) {
	for _, number := range []int{int(node.Kind), int(node.Style), len(node.Content), len(node.Tag), len(node.Value)} {
		shape = binary.AppendUvarint(shape, uint64(number))
	}
	shape, ok = append(append(shape, node.Tag...), node.Value...), node.Kind != butaneyaml.AliasNode
	for i := 0; ok && i < len(node.Content); i++ {
		shape, ok = appendShape(shape, node.Content[i])
	}
	return shape, ok
}

func dataURL(text string) string {
	url, _, _ := butaneutil.MakeDataURL([]byte(text), nil, false) // only compression can fail
	return url
}

// sourceField is how a file's text stands in Ignition JSON. No string can hold this, since its quotes would be escaped.
func sourceField(text string) []byte {
	quoted, _ := json.Marshal(dataURL(text))
	return append([]byte(`"source":`), quoted...)
}

// stencil is the pieces of a translation around the texts of its outline.
type stencil [][]byte

// cutStencil is nil unless each text is in its own file, in no other place, and in its order: Butane may move or drop a
// file that it adds to.
func cutStencil(o outline, translation []byte) (pieces stencil) {
	type file struct {
		Path     string
		Contents struct{ Source string }
	}
	var config struct{ Storage struct{ Files []file } }
	if json.Unmarshal(translation, &config) != nil {
		return nil
	}
	rest := translation
	for i, text := range o.texts {
		field, own := sourceField(text), file{Path: o.paths[i]}
		own.Contents.Source = dataURL(text)
		before, after, found := bytes.Cut(rest, field)
		if !found || bytes.Count(translation, field) != 1 || !slices.Contains(config.Storage.Files, own) {
			return nil
		}
		pieces, rest = append(pieces, bytes.Clone(before)), after
	}
	return append(pieces, bytes.Clone(rest))
}

func (s stencil) fill(o outline) []byte {
	filled := slices.Clone(s[0])
	for i, text := range o.texts {
		filled = append(append(filled, sourceField(text)...), s[i+1]...)
	}
	return filled
}

// stencils is the latest few of one source. The zero value is ready.
type stencils struct {
	mu     sync.Mutex
	byRest map[[sha256.Size]byte]stencil
}

const (
	maxStencils     = 8
	maxStencilTexts = 200
)

// translate calls butane unless it has a stencil for config. What Butane has remarks on gets none, since those name lines.
func (s *stencils) translate(config string, butane func() (translation []byte, clean bool)) []byte {
	o, fits := outlineOf(config)
	s.mu.Lock()
	known := s.byRest[o.rest]
	if s.mu.Unlock(); fits && known != nil {
		return known.fill(o)
	}
	translation, clean := butane()
	if fits && clean && len(o.texts) <= maxStencilTexts {
		cut := cutStencil(o, translation)
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.byRest)%maxStencils == 0 {
			s.byRest = map[[sha256.Size]byte]stencil{}
		}
		s.byRest[o.rest] = cut
	}
	return translation
}
