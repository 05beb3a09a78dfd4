package sheet

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/firesteel/firesteel/internal/yamldoc"
)

func (d *draft) setLabel(key, value string) {
	if d.Labels == nil {
		d.Labels = map[string]string{}
	}
	d.Labels[key] = value
}

func (d *draft) readLabel(cell string) error {
	if isNone(cell) {
		delete(d.Labels, d.column.label)
		return nil
	}
	value, err := readLabel(cell)
	if err != nil {
		return err
	}
	d.setLabel(d.column.label, value)
	return checkZeros(d.stored.Labels[d.column.label], cell)
}

// checkZeros refuses 7 in place of a stored 007, and 1.1 in place of 1.10.
func checkZeros(stored, cell string) error {
	before, errBefore := strconv.ParseFloat(stored, 64)
	after, errAfter := strconv.ParseFloat(cell, 64)
	if errBefore == nil && errAfter == nil && before == after && len(cell) < len(stored) {
		return fmt.Errorf(`the spreadsheet seems to have dropped zeros from the stored %.40s; %s, or write json:"%.40s" if that is meant`, stored, formatAsText, cell)
	}
	return nil
}

// readLabels takes Tinkerbell's type=cp|rack=r1, or a map in JSON.
func (d *draft) readLabels(cell string) error {
	value, exact, err := readValue(cell)
	if err != nil {
		return err
	}
	labels, isMap := value.(map[string]any)
	if exact && !isMap {
		return errors.New(`want a map after json:, as in json:{"rack": "r1"}`)
	}
	for key, value := range labels {
		text, isText := value.(string)
		if !isText {
			return errors.New("want each label's value in quotes")
		}
		d.setLabel(key, text)
	}
	if exact {
		return nil
	}
	for pair := range strings.SplitSeq(cell, "|") {
		if strings.Count(pair, "=") != 1 {
			return errors.New("want KEY=VALUE, with | between two, as in type=worker|rack=r1")
		}
		key, text, _ := strings.Cut(pair, "=")
		if namesSecret(key) {
			return errSecretKey
		}
		d.setLabel(trim(key), trim(text))
	}
	return nil
}

func lookUp(vars map[string]any, path []string) (value any, found bool) {
	for _, key := range path {
		value, found = vars[key]
		vars, _ = value.(map[string]any)
	}
	return value, found
}

// holderOf returns the map that holds the variable at path. It copies each map on the way, which the stored machine may share.
func (d *draft) holderOf(path []string) (map[string]any, error) {
	if d.Vars == nil {
		d.Vars = map[string]any{}
	}
	holder := d.Vars
	for i, key := range path[:len(path)-1] {
		shared, isMap := holder[key].(map[string]any)
		if !isMap && holder[key] != nil {
			return nil, fmt.Errorf("vars.%s is not a map; remove it first, with %s", strings.Join(path[:i+1], "."), none)
		}
		own := make(map[string]any, len(shared)+1)
		maps.Copy(own, shared)
		holder[key], holder = own, own
	}
	return holder, nil
}

func (d *draft) readVariable(cell string) error {
	path := d.column.variable
	stored, isStored := lookUp(d.Vars, path)
	if isNone(cell) && !isStored {
		return nil
	}
	holder, err := d.holderOf(path)
	if err != nil {
		return err
	}
	key := path[len(path)-1]
	if isNone(cell) {
		delete(holder, key)
		return nil
	}
	_, wasMap := stored.(map[string]any)
	if wasMap && !strings.HasPrefix(cell, exactPrefix) {
		return fmt.Errorf("is a map, which this would replace; set its keys in columns such as %s.KEY, or remove it first, with %s", d.column.path, none)
	}
	if holder[key], err = readVariable(cell); err != nil {
		return err
	}
	text, _ := stored.(string)
	return errors.Join(checkZeros(text, cell), checkDepth(holder[key], 1+len(path)))
}

// readVariables takes a map in JSON.
func (d *draft) readVariables(cell string) error {
	value, _, err := readValue(cell)
	vars, isMap := value.(map[string]any)
	if err != nil || !isMap {
		return errors.New(`want a map, as in json:{"ntp": "192.0.2.1"}; or give each variable a column, such as vars.ntp`)
	}
	if d.Vars == nil {
		d.Vars = map[string]any{}
	}
	maps.Copy(d.Vars, vars)
	return checkDepth(vars, 1)
}

// checkDepth holds a value to the limit of YAML files, so that what `get` prints can be applied.
func checkDepth(value any, depth int) error {
	if depth > yamldoc.MaxDepth {
		return fmt.Errorf("lists and maps are nested more than %d deep", yamldoc.MaxDepth)
	}
	items, _ := value.([]any)
	entries, _ := value.(map[string]any)
	for _, entry := range entries {
		items = append(items, entry)
	}
	for _, item := range items {
		if err := checkDepth(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}
