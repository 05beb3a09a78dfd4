package manifest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/internal/yamldoc"
)

// parse returns the resources in text as JSON, a line each, or else the findings.
func parse(text string) string {
	documents, findings := Parse(File{Name: "f.yaml", Data: []byte(text)})
	var lines []string
	for _, finding := range findings {
		lines = append(lines, finding.String())
	}
	for i := 0; len(findings) == 0 && i < len(documents); i++ {
		data, _ := json.Marshal(documents[i].Resource)
		lines = append(lines, string(data))
	}
	return strings.Join(lines, "\n")
}

func TestFilesAsPeopleSaveThemReadLikeCleanOnes(t *testing.T) {
	const clean = "kind: Machine\nname: n1\nlabels:\n  rack: \"1.10\"\nmacs: [\"52:54:00:12:34:56\"]\nsnippets:\n  - |\n    a: 😀\n    b: c\n"
	const want = `{"kind":"Machine","name":"n1","labels":{"rack":"1.10"},"macs":["52:54:00:12:34:56"],"snippets":["a: 😀\nb: c\n"]}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	Must(t, err)
	for name, text := range map[string]string{
		"clean":                  clean,
		"BOM and CRLF":           "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":                 utf16,
		"no quotes":              strings.ReplaceAll(clean, `"`, ""),
		"a MAC of only digits":   strings.ReplaceAll(clean, `["52:54:00:12:34:56"]`, "525400123456"),
		"empty documents":        "---\n# none\n---\n" + clean + "---\n...\n---\nnull\n",
		"joined files":           "# first\n\ufeff---\n" + clean,
		"kind in lower case":     strings.Replace(clean, "Machine", "machine", 1),
		"empty fields":           clean + "profile:\nvars: ~\n",
		"what get prints":        clean + "revision: 7\nstatus: {phase: available, later: [1]}\n",
		"a merge":                "status: &base {kind: Machine, name: other}\n<<: *base\n" + strings.TrimPrefix(clean, "kind: Machine\n"),
		"JSON":                   want,
		"JSON with BOM, tabs":    "\ufeff[\r\n\t" + want + "\r\n]\r\n",
		"JSON with escapes":      strings.ReplaceAll(want, "😀", `\ud83d\ude00`),
		"JSON with a number":     strings.ReplaceAll(want, `"1.10"`, "1.10"),
		"JSON with a last comma": "[" + want + ",]",
		"a list from the API":    `{"items": [` + want + `], "next": ""}`,
	} {
		Equal(t, name, parse(text), want)
	}
}

func TestVariablesPrintAsTyped(t *testing.T) {
	got := parse("kind: Profile\nname: p\nscript: s\nvars: {a: 1.10, b: 0644, c: 42, d: 1.5, e: 2024-01-02, f: no, g: true, h: [1e3, 0x1f, ~], i: 12:34, j: 123456789012345678901}\n")
	Contains(t, got, `{"a":"1.10","b":"0644","c":42,"d":1.5,"e":"2024-01-02","f":"no","g":true,"h":["1e3","0x1f",null],"i":"12:34","j":"123456789012345678901"}`)
}

func TestErrorsNameFileLineAndField(t *testing.T) {
	const machine, profile = "kind: Machine\nname: n1\n", "kind: Profile\nname: p\n"
	for text, want := range map[string]string{
		machine + "mac: [52:54:00:00:00:01]\n":                              `f.yaml:3: machine "n1": unknown field "mac"; did you mean "macs"?`,
		machine + "colour: red\n":                                           `f.yaml:3: machine "n1": unknown field "colour"; use one of kind, name, labels, macs,`,
		profile + "boot:\n  kernal: /assets/k\n":                            `f.yaml:4: profile "p": boot: unknown field "kernal"; did you mean "kernel"?`,
		"kind: Machin\n":                                                    `f.yaml:1: kind: unknown kind "Machin"; did you mean "Machine"?`,
		"name: n1\n":                                                        `f.yaml:1: kind: is missing`,
		machine + "macs:\n- 52:54:00:00:00:01\n- 52:54:00\n":                `f.yaml:5: machine "n1": macs[1]: "52:54:00" is not a MAC address`,
		machine + "name: n2\n":                                              `f.yaml:3: machine "n1": name: is already set at line 2`,
		machine + machine:                                                   `f.yaml:3: machine "n1": kind: is already set at line 1; put a line with ---`,
		machine + "labels:\n\track: r1\n":                                   `f.yaml:4: invalid YAML: indented with a tab`,
		machine + "labels:\n  a: b\n  c: d\n e: f\nprofile: p\n":            `f.yaml:6: invalid YAML`,
		machine + "macs: [\"52:54:00:00":                                    `f.yaml:3: invalid YAML`,
		machine + "labels: {room: caf\xe9}\n":                               `f.yaml:3: the text is not UTF-8`,
		"\ufeff" + machine + "labels: {room: caf\xe9}\n":                    `f.yaml:3: the text is not UTF-8`,
		machine + "labels: {rack:r1}\n":                                     `f.yaml:3: machine "n1": labels: an entry in { } has no value`,
		machine + "verbatim: maybe\n":                                       `f.yaml:3: machine "n1": verbatim: want true or false`,
		profile + "ignition:\n  variant: fcos\n":                            `f.yaml:4: profile "p": ignition: want text, and found a map`,
		profile + "boot:\n  kernel: {{ .Name }}\n":                          `f.yaml:4: profile "p": boot.kernel: YAML reads {{ as the start of a map`,
		profile + "boot: {kernel: k, args: [console=ttyS0,9600]}\n":         `boot.args[1]: YAML splits console=ttyS0,9600 at the comma`,
		"{\n\"kind\": \"Machine\",\n\"name\" \"n1\"}":                       `f.yaml:3: invalid JSON`,
		"{\n\"kind\": \"Machine\",\n\"macs\": [":                            `f.yaml:3: invalid JSON: the text ends too early`,
		"```yaml\n" + machine:                                               "f.yaml:1: invalid YAML: this is a Markdown fence",
		"kind:\u00a0Machine\nname: n1\n":                                    "has a no-break space",
		"// exported\n{\n\"kind\": \"Machine\"}":                            "f.yaml:1: invalid YAML: // starts no comment",
		"{\"kind\": \"Machine\", \"snippets\": [\n\"a\", // not b\n\"c\"]}": "f.yaml:2: invalid JSON: it cannot have comments",
		"just words\n":                                                      `f.yaml:1: want a resource`,
		"# nothing\n":                                                       `f.yaml: there is no resource here`,
	} {
		Contains(t, parse(text), want)
	}
}

func TestAMistypedSecretIsRefusedWithoutShowingIt(t *testing.T) {
	for _, data := range []string{
		"\n  password: *hunter2", "\n  password: !hunter2", " {password: abc,hunter2}", " {password:hunter2}", " hunter2",
		"\n  password: [hunter2]", "\n  password: hunter2: x", "\n  password: &hunter2", "\n  password: &hunter2 x", "\n  password: #hunter2",
	} {
		got := parse("kind: Secret\nname: s\ndata:" + data + "\n")
		Contains(t, got, "f.yaml:")
		Lacks(t, got, "hunter2")
	}
}

func TestLimits(t *testing.T) {
	const start = "kind: Profile\nname: p\nscript: s\nvars:\n"
	laughs := start + "  a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("  a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for want, texts := range map[string][]string{
		"more than 100000 values": {laughs},
		"more than 4 MiB":         {start + "  a: &a " + strings.Repeat("x", 1<<16) + "\n  b: [" + strings.Repeat("*a, ", 100) + "]\n"},
		"more than 64 deep": {
			start + "  a: &a [*a]\n", start + "  a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), strings.Repeat("[", 100_000),
		},
		"more than 5000000 lines and values": {"[" + strings.Repeat("1,", yamldoc.MaxValues) + "1]"},
		"up to 100000 resources":             {"- &s {kind: Secret, name: s}\n" + strings.Repeat("- *s\n", maxDocuments)},
	} {
		for _, text := range texts {
			Contains(t, parse(text), want)
		}
	}
}

func TestWhatIsPrintedReadsBackUnchanged(t *testing.T) {
	pieces := []string{"\n", " ", "\t", "#", ": ", "- ", "a", "no", "null", "~", "1.10", "0x1", "52:54:00:12:34:56", "'", `"`, "\\", "\r", "é", "\u2028", "\ufeff", "{{", "|", "---", "<<", "\x00"}
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(s []string) string { return strings.Join(s, "") }))
	Property(t, func(t *rapid.T) {
		for range 20 {
			a, b := text.Draw(t, "a"), text.Draw(t, "b")
			machine := &api.Machine{
				Meta: api.Meta{Kind: api.KindMachine, Name: "007", Labels: map[string]string{"k": a}},
				MACs: []api.MAC{{0x52, 0x54, 0, 0x12, 0x34, 0x56}}, Snippets: []string{b},
				Vars: api.Vars{a: []any{b, int64(1), 2.5, nil, map[string]any{b: a}}},
			}
			want, _ := json.Marshal(machine)
			printed, err := yamldoc.Marshal(machine)
			if got := parse(string(printed)); err != nil || got != string(want) {
				t.Fatalf("%v\n%s\n got: %s\nwant: %s", err, printed, got, want)
			}
		}
	})
}

func TestPrintedMACsAreQuoted(t *testing.T) {
	printed, err := yamldoc.Marshal([]api.MAC{{0x52, 0x54, 0, 0x12, 0x34, 0x56}, {0xaa, 0, 0, 0, 0, 1}})
	Must(t, err)
	Equal(t, "YAML", string(printed), "- \"52:54:00:12:34:56\"\n- \"aa:00:00:00:00:01\"\n")
}

func TestReadPathsWalksFolders(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"b.YAML", "a/c.json", "notes.md", ".b.yaml.swp", "..data/d.yml"} {
		WriteFile(t, filepath.Join(folder, name), name)
	}
	Must(t, os.Symlink("..data/d.yml", filepath.Join(folder, "d.yml")))
	files, err := ReadPaths([]string{folder, "-"}, strings.NewReader("piped"))
	Must(t, err)
	var contents []string
	for _, file := range files {
		contents = append(contents, string(file.Data))
	}
	Equal(t, "files", strings.Join(contents, " "), "a/c.json b.YAML ..data/d.yml piped")

	Must(t, os.Symlink(".", filepath.Join(folder, "0loop")))
	_, err = ReadPaths([]string{folder}, nil)
	Fails(t, err, "nested more than")
	_, err = ReadPaths([]string{"/dev/zero"}, nil)
	Fails(t, err, "64 MiB")
}

func FuzzParse(f *testing.F) {
	f.Add("kind: Machine\nname: &n a\nmacs: [525400000001]\nvars: {<<: {a: *n}, b: [1, 2.5]}\n")
	f.Add("{kind: Machine, name: a, macs: [525400000001], address: 192.0.2.7, protected: yes, disk: {minSize: 1.5TiB},\n" +
		" bmc: {url: 'redfish://a', fingerprint: 'sha256:" + strings.Repeat("ab", 32) + "'}}")
	f.Add("{kind: Pool, name: a, cluster: c, role: worker, profile: p, replicas: 1, rollout: {maxUnavailable: 25%, maxSurge: 1, drainTimeout: 1h30m}}")
	f.Add("{kind: Cluster, name: c, distribution: kubeadm, version: v1.34.3, endpoint: 'a.test:6443', network: {cni: calico, pods: [10.1.0.0/16]}}")
	f.Add(`[{"kind": "Profile", "name": "p", "boot": {"kernel": "/assets/k", "args": ["a=b"]}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		documents, findings := Parse(File{Data: []byte(text)})
		for i := 0; len(findings) == 0 && i < len(documents); i++ {
			document := documents[i]
			if document.IsRow() { // which is checked only now
				if document, _, _ = document.Over(nil); document == nil {
					continue
				}
			}
			want, err := json.Marshal(document.Resource)
			Must(t, err)
			Equal(t, "reread", parse(string(want)), string(want))
		}
	})
}
