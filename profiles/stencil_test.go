package profiles

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	butane "github.com/coreos/ignition/v2/butane/config"
	"pgregory.net/rapid"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// byStencil reports whether Butane was spared, and what Butane itself makes of config.
func byStencil(s *stencils, config string) (got, want string, spared bool) {
	translation, report, err := butane.TranslateBytes([]byte(config), butaneOptions)
	spared = true
	got = string(s.translate(config, func() ([]byte, bool) {
		spared = false
		return translation, err == nil && len(report.Entries) == 0
	}))
	return got, string(translation), spared
}

func TestOnlyWhatFilesHoldMayDifferUnderOneStencil(t *testing.T) {
	var s stencils
	for _, c := range []struct {
		config string
		spared bool
	}{
		{withFile("/a", "node1"), false},
		{withFile("/a", `"<a & b>\n\u00e9"`), true},
		{withFile("/a", `""`), true},
		{withFile("/b", "node1"), false},
		{withFile("/a", "node2"), true},
		{withFile("/a", "null"), false},
		{withFile("relative", "node1"), false},
		{withFile("relative", "node1"), false},
	} {
		got, want, spared := byStencil(&s, c.config)
		Equal(t, c.config, got, want)
		Equal(t, "Butane is spared for "+c.config, spared, c.spared)
	}
}

func TestAStencilKeepsApartFilesThatButaneMoves(t *testing.T) {
	const head = "variant: fcos\nversion: 1.6.0\ngrub: {users: [{name: root, password_hash: x}]}\n"
	const merged = "{path: /boot/grub2/user.cfg, contents: {inline: X}}"
	for _, files := range []string{
		"{path: /a, contents: {inline: a}}, " + merged,
		"{path: /a, contents: {source: 'data:,a'}}, " + merged + ", {path: /boot/grub2/user.cfg, contents: {source: 'data:,z'}}",
	} {
		var s stencils
		for _, text := range []string{"a", "b", "c"} {
			got, want, _ := byStencil(&s, head+"storage: {files: ["+strings.ReplaceAll(files, "X", text)+"]}")
			Contains(t, want, "data:,a")
			Equal(t, "the config", got, want)
		}
	}
}

func TestAStencilGivesExactlyWhatButaneDoes(t *testing.T) {
	text := rapid.OneOf(
		rapid.SampledFrom([]string{"a", "b", "/a", "''", "~", "12", "true", "!!binary YQ==", "|\n          a\n          b", "[a]"}),
		rapid.Map(rapid.String(), strconv.QuoteToASCII))
	part := rapid.SampledFrom([]string{
		"contents:\n        inline: %s", "contents:\n        inline: %s", "contents:\n        inline: %s\n      mode: 0644",
		"contents:\n        inline: %s\n        compression: gzip", "append:\n      - inline: %s", "contents:\n        source: data:,a\n      user:\n        name: %s",
		"contents:\n        inline: &text %s\n      user: {name: *text}", "contents:\n        inline: %s\n      unknown: key",
	})
	spared := 0
	Property(t, func(rt *rapid.T) {
		var s stencils
		head := rapid.SampledFrom([]string{butaneHead, "variant: flatcar\nversion: 1.1.0\n", "variant: fcos\nversion: 1.0.0\n", "variant: fcos\nversion: 1.1.0\n",
			"variant: fcos\nversion: 1.6.0\ngrub: {users: [{name: root, password_hash: x}]}\n"}).Draw(rt, "head")
		parts := rapid.SliceOfN(part, 1, 3).Draw(rt, "parts")
		for range 5 {
			config := head + "storage:\n  files:\n"
			for i, part := range parts {
				config += fmt.Sprintf("    - path: /%d\n      "+part+"\n", i, text.Draw(rt, "text"))
			}
			got, want, wasSpared := byStencil(&s, config)
			if got != want {
				rt.Fatalf("for\n%s got %s\nwant %s", config, got, want)
			} else if wasSpared {
				spared++
			}
		}
	})
	Equal(t, "any stencil was used", spared > 0, true)
}

func FuzzAStencilGivesWhatButaneDoes(f *testing.F) {
	f.Add(withFile("/a", "X")+"    - {path: /b, contents: {source: 'data:,a'}}\n", "a", "b")
	f.Add(withFile("/a", "X")+"    - {path: /b, contents: {inline: X}}\n", "a", "'b c'")
	f.Fuzz(func(t *testing.T, config, first, second string) {
		var s stencils
		for _, text := range []string{first, second} {
			filled := strings.ReplaceAll(config, "X", text)
			if len(filled) > 4096 || checkSize(newSource("", "", true), nil, filled, true) != nil {
				return
			}
			got, want, _ := byStencil(&s, filled)
			Equal(t, filled, got, want)
		}
	})
}
