package sheet

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/firesteel/firesteel/api"
)

// maxKeyColumns is how many labels, and how many variables, get a column of their own. The rest share one.
const maxKeyColumns = 200

// alwaysWritten are there to be filled in. Other fields get a column if a machine has them.
var alwaysWritten = []string{"name", "macs", "address", "profile", "protected", "bmc.url", "bmc.username"}

// Write prints machines as CSV that Rows reads back, without their passwords.
func Write(out io.Writer, machines []*api.Machine) error {
	labels := commonKeys(machines, func(m *api.Machine) map[string]string { return m.Labels }, isTitleKey)
	vars := commonKeys(machines, func(m *api.Machine) map[string]any { return m.Vars }, func(key string) bool {
		return isTitleKey(key) && !strings.Contains(key, ".")
	})
	rows, used := make([]map[string]string, len(machines)), map[string]bool{}
	for i, machine := range machines {
		rows[i] = cellsOf(machine, labels, vars)
		for title := range rows[i] {
			used[title] = true
		}
	}
	var titles []string
	for _, f := range fields {
		if used[f.path] || slices.Contains(alwaysWritten, f.path) {
			titles = append(titles, f.path)
			delete(used, f.path)
		}
	}
	titles = append(titles, slices.Sorted(maps.Keys(used))...)

	var text bytes.Buffer
	writer, record := csv.NewWriter(&text), make([]string, len(titles))
	_ = writer.Write(titles) // a buffer cannot fail
	for _, row := range rows {
		for i, title := range titles {
			record[i] = row[title]
		}
		_ = writer.Write(record)
	}
	writer.Flush()
	mark := ""
	if bytes.ContainsFunc(text.Bytes(), func(char rune) bool { return char > unicode.MaxASCII }) {
		mark = byteOrderMark // or Excel takes the file for Windows-1252
	}
	_, err := io.Copy(out, io.MultiReader(strings.NewReader(mark), &text))
	return err
}

// IsWhole reports whether Write has a column for all of a machine but its password.
func IsWhole(machine *api.Machine) bool {
	return machine.System == nil && len(machine.Snippets) == 0 && !machine.Verbatim && reflect.ValueOf(machine.Kubernetes).IsZero() &&
		(machine.Network == nil || isSimple(*machine.Network))
}

func isTitleKey(key string) bool { return isInert(key) && len("labels."+key) <= maxTitle }

// commonKeys returns the keys that get a column: of those that fit a title, the most used.
func commonKeys[V any](machines []*api.Machine, of func(*api.Machine) map[string]V, fits func(string) bool) map[string]bool {
	uses := map[string]int{}
	for _, machine := range machines {
		for key := range of(machine) {
			uses[key]++
		}
	}
	common := map[string]bool{}
	for _, key := range slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], strings.Compare(a, b)) }) {
		if len(common) < maxKeyColumns && fits(key) {
			common[key] = true
		}
	}
	return common
}

// cellsOf returns the cells that are not empty, by title.
func cellsOf(machine *api.Machine, labels, vars map[string]bool) map[string]string {
	cells, d := map[string]string{"protected": "no"}, newDraft(machine)
	for _, f := range fields {
		if f.spell == nil {
			continue
		}
		if text := f.spell(d); f.takesForStandIn(text) {
			cells[f.path] = spellExact(text)
		} else if text != "" {
			cells[f.path] = text
		}
	}
	addKeys(cells, "labels", machine.Labels, labels, spellText)
	addKeys(cells, "vars", machine.Vars, vars, spellVariable)
	return cells
}

func addKeys[V any](cells map[string]string, group string, values map[string]V, common map[string]bool, spell func(V) string) {
	rest := map[string]V{}
	for key, value := range values {
		if common[key] {
			cells[group+"."+key] = spell(value)
		} else {
			rest[key] = value
		}
	}
	if len(rest) > 0 {
		cells[group] = spellExact(rest)
	}
}
