package manifest

import (
	"fmt"
	"net/netip"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/internal/yamldoc"
)

// Decode fills target, a pointer, from a node that is no resource but is read by the same rules. path names
// the node in errors. lineOf returns the line of a field within it, as in path[0].name.
func Decode(node *yaml.Node, target any, path string) (lineOf func(field string) int, err *yamldoc.Error) {
	if _, err := yamldoc.Measure(node, resourceLimit); err != nil {
		return nil, err
	}
	d := decoder{document: &Document{line: node.Line}}
	if d.decode(node, reflect.ValueOf(target).Elem(), path); len(d.faults) > 0 {
		return nil, &yamldoc.Error{Line: d.faults[0].Line, Message: d.faults[0].Field + ": " + d.faults[0].Message}
	}
	return func(field string) int { return d.document.placeOf(field).line }, nil
}

// ParseAddress reads an IP address, and says what is wrong with text that is none.
func ParseAddress(text string) (netip.Addr, error) {
	text = strings.TrimSpace(text)
	address, err := netip.ParseAddr(text)
	if err == nil {
		return address, nil
	}
	hint := "want one such as 192.0.2.7"
	if prefix, _ := netip.ParsePrefix(text); prefix.IsValid() {
		hint = fmt.Sprintf("leave out the /%d", prefix.Bits())
	} else if strings.ContainsAny(text, ",; ") {
		hint = "want one alone, or where a list is taken [192.0.2.7, 192.0.2.8]"
	} else if strings.Contains(err.Error(), "leading zero") {
		hint = "leave out leading zeros, which some programs read as octal"
	}
	return address, fmt.Errorf("%.60q is not an IPv4 address: %s", text, hint)
}

// ParseSubnet reads a network in CIDR form.
func ParseSubnet(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
	if err != nil {
		return prefix, fmt.Errorf("%.60q is not a subnet: want an address and a prefix length, such as 192.0.2.0/24", text)
	}
	return prefix, nil
}

// decodeParsed leaves target as it is for a blank node.
func decodeParsed[T any](d *decoder, node *yaml.Node, target *T, path string, parse func(string) (T, error)) {
	if text, ok := d.text(node, path); ok && !isBlank(node) {
		var err error
		if *target, err = parse(text); err != nil {
			d.fail(node, path, "%v", err)
		}
	}
}
