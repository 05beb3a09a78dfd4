package manifest

import (
	"encoding"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/suggest"
	"github.com/firesteel/firesteel/internal/yamldoc"
)

// decoder fills one resource from its nodes. Unlike the YAML library's, it keeps every scalar as it was
// typed, notes the line of each field, and never repeats a value in an error, since that may be a secret.
type decoder struct {
	document *Document
	faults   []api.Finding
}

type entry struct{ key, value *yaml.Node }

func (d *decoder) fail(node *yaml.Node, path, format string, args ...any) {
	if len(d.faults) < MaxFindings {
		d.faults = append(d.faults, api.Finding{Line: node.Line, Field: path, Message: fmt.Sprintf(format, args...)})
	}
}

func (d *decoder) mark(path string, line int, value *yaml.Node) {
	block := value.Style&yaml.LiteralStyle != 0
	if block {
		line = value.Line
	}
	d.document.places = append(d.document.places, place{path, line, block})
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a map"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "text"
	}
}

// otherPlaces says where to put what people look for in the wrong field.
var otherPlaces = map[string]string{
	"system.users":    " (users go in cloudInit.userData or ignition)",
	"system.packages": " (packages go in cloudInit.userData, or in a command)",
}

// emptyMeans lists the fields that an unset variable must not empty, since a write does more without them.
var emptyMeans = map[string]string{
	"selector": "to claim any machine",
	"replicas": "to claim every machine that matches",
	"existing": "to start a new cluster",
}

func isBlank(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (strings.TrimSpace(node.Value) == "" || yamldoc.IsNull(node))
}

func (d *decoder) decodeFields(entries []entry, target reflect.Value, path string) {
	fields := fieldsOf(target.Type())
	for _, e := range entries {
		name := e.key.Value
		if path == "" && (name == "revision" || name == "status") {
			continue
		}
		at := slices.Index(fields.names, name)
		if at < 0 {
			d.fail(e.key, path, "%s%s", suggest.Unknown("field", name, fields.names), otherPlaces[join(path, name)])
			continue
		}
		field := join(path, name)
		d.mark(field, e.key.Line, e.value)
		switch {
		case field == "bmc.password" && !d.isWhole(e, field):
		case field == "install" && yamldoc.IsNull(e.value) && e.value.Value == "":
			// Taken as absent, it would have an installer served at every boot.
			d.fail(e.key, field, "is empty; write install: {} for an installer with no settings")
		case strings.HasSuffix(path, "disk") && isBlank(e.value):
			// As an unset variable leaves it. The rest of the rule would pick some other disk.
			d.fail(e.key, field, "is empty; give a value, or leave the field out")
		case emptyMeans[field] != "" && isBlank(e.value):
			d.fail(e.key, field, "is empty; give a value, or leave the field out %s", emptyMeans[field])
		default:
			d.decode(e.value, target.FieldByIndex(fields.indexes[at]), field)
		}
	}
}

// isWhole refuses a value that cannot be read back, where YAML has dropped a part of it.
func (d *decoder) isWhole(e entry, path string) bool {
	if (e.value.Anchor == "" || e.value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0) && (!yamldoc.IsNull(e.value) || e.value.LineComment+e.key.LineComment == "") {
		return true
	}
	d.fail(e.key, path, "YAML takes part of this for an anchor or a comment; put text that starts with & or # in quotes")
	return false
}

// tagIsPlain refuses tags such as !vault or !!binary, whose meaning would be dropped.
func (d *decoder) tagIsPlain(node *yaml.Node, path string) bool {
	if node.Style&yaml.TaggedStyle == 0 || slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}, node.ShortTag()) {
		return true
	}
	d.fail(node, path, "YAML tags are not supported; put text that starts with ! in quotes")
	return false
}

func (d *decoder) decode(node *yaml.Node, target reflect.Value, path string) {
	if !d.tagIsPlain(node, path) || yamldoc.IsNull(node) || d.decodeOtherForm(node, target, path) {
		return
	}
	if parsed, ok := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr()); ok {
		if text, ok := d.text(node, path); ok {
			if err := parsed.UnmarshalText([]byte(text)); err != nil {
				d.fail(node, path, "%v", err)
			}
		}
		return
	}
	switch target.Kind() {
	case reflect.String:
		text, _ := d.text(node, path)
		target.SetString(text)
	case reflect.Bool:
		truth, ok := parseBool(node.Value)
		if target.SetBool(truth); !ok {
			d.fail(node, path, "want true or false")
		}
	case reflect.Int:
		number, err := strconv.ParseInt(node.Value, 10, 32)
		if target.SetInt(number); err != nil {
			d.fail(node, path, "want a whole number")
		}
	case reflect.Slice:
		d.decodeList(node, target, path)
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.decode(node, target.Elem(), path)
	default:
		d.decodeMap(node, target, path)
	}
}

// decodeOtherForm reads the types that a file may write in a second way, and reports whether it did.
func (d *decoder) decodeOtherForm(node *yaml.Node, target reflect.Value, path string) bool {
	switch field := target.Addr().Interface().(type) {
	case *api.Selector:
		if node.Kind != yaml.ScalarNode {
			*field = d.selector(node, path)
			return true
		}
	case *netip.Addr:
		decodeParsed(d, node, field, path, ParseAddress)
		return true
	case *netip.Prefix:
		decodeParsed(d, node, field, path, ParseSubnet)
		return true
	case *api.VIP:
		if node.Kind == yaml.ScalarNode {
			field.Address = node.Value
			return true
		}
	}
	return false
}

func (d *decoder) text(node *yaml.Node, path string) (string, bool) {
	switch {
	case node.Kind == yaml.ScalarNode:
		return node.Value, true
	case node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind != yaml.ScalarNode:
		d.fail(node, path, "YAML reads {{ as the start of a map; put the text in quotes")
	default:
		d.fail(node, path, "want text, and found %s; put it in quotes, or start a block of lines with |", describe(node))
	}
	return "", false
}

func parseBool(text string) (truth, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

func (d *decoder) decodeList(node *yaml.Node, target reflect.Value, path string) {
	items := node.Content
	switch node.Kind {
	case yaml.ScalarNode:
		items = []*yaml.Node{node} // one item needs no brackets
	case yaml.MappingNode:
		d.fail(node, path, "want a list, and found a map")
		return
	default:
	}
	for i, item := range items {
		if item = yamldoc.Resolve(item); yamldoc.IsNull(item) && item.Style&yaml.TaggedStyle == 0 {
			continue
		}
		itemPath := path + "[" + strconv.Itoa(target.Len()) + "]"
		if path == "boot.args" && i > 0 && splitAtComma(items[i-1], item) {
			d.fail(item, itemPath, "YAML splits %s,%s at the comma; put one argument in quotes, or a space between two",
				items[i-1].Value, item.Value)
		}
		d.mark(itemPath, item.Line, item)
		target.Set(reflect.Append(target, reflect.Zero(target.Type().Elem())))
		d.decode(item, target.Index(target.Len()-1), itemPath)
	}
}

// splitAtComma spots [console=ttyS0,115200], which is two items to YAML and one to its author.
func splitAtComma(before, item *yaml.Node) bool {
	return before.Style == 0 && item.Style == 0 && before.Line == item.Line &&
		item.Column == before.Column+len(before.Value)+1 &&
		strings.Contains(before.Value, "=") && !strings.Contains(item.Value, "=")
}

func (d *decoder) decodeMap(node *yaml.Node, target reflect.Value, path string) {
	if node.Kind != yaml.MappingNode {
		example := "key: value"
		if target.Kind() == reflect.Struct {
			example += ", such as {" + fieldsOf(target.Type()).names[0] + ": ...}"
		}
		d.fail(node, path, "want a map of %s, and found %s", example, describe(node))
		return
	}
	switch field := target.Addr().Interface().(type) {
	case *api.Vars:
		*field = d.variable(node, path).(map[string]any)
	case *map[string]string:
		*field = map[string]string{}
		_, isSecret := d.document.Resource.(*api.Secret)
		for _, e := range d.entries(node, path) {
			itemPath := join(path, e.key.Value)
			if !d.tagIsPlain(e.value, itemPath) {
				continue
			}
			d.mark(itemPath, e.key.Line, e.value)
			switch null, secret := yamldoc.IsNull(e.value), isSecret && path == "data"; {
			case secret && !d.isWhole(e, itemPath):
			case !null:
				(*field)[e.key.Value], _ = d.text(e.value, itemPath)
			case !secret: // a Secret's empty value is one that was left out
				(*field)[e.key.Value] = ""
			}
		}
	default:
		d.decodeFields(d.entries(node, path), target, path)
	}
}
