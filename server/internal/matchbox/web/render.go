package web

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
)

// Route is the path of something that is rendered, without a signature's suffix.
type Route string

// The routes that depend on a group.
const (
	IPXE     Route = "/ipxe"
	GRUB     Route = "/grub"
	Ignition Route = "/ignition"
	Cloud    Route = "/cloud"
	Generic  Route = "/generic"
	Metadata Route = "/metadata"
)

// Routes lists them.
var Routes = []Route{IPXE, GRUB, Ignition, Cloud, Generic, Metadata}

// ChainScript has iPXE ask again, with its labels.
const ChainScript = "#!ipxe\nchain ipxe?uuid=${uuid}&mac=${mac:hexhyp}&domain=${domain}&hostname=${hostname}&serial=${serial}&arch=${buildarch:uristring}\n"

// Query is a request's query string, and the labels in it.
type Query struct {
	Raw    string
	Labels folder.Labels
}

// ParseQuery takes the first value of each key, and drops a MAC that cannot be read.
func ParseQuery(raw string) Query {
	values, _ := url.ParseQuery(raw) // the pairs that can be read count
	query := Query{Raw: raw, Labels: make(folder.Labels, len(values))}
	for key, all := range values {
		if !folder.IsMAC(key) {
			query.Labels[key] = all[0]
		} else if mac, ok := folder.NormalMAC(all[0]); ok {
			query.Labels[key] = mac
		}
	}
	return query
}

// Render returns what route gives for group, which may be nil. An error is the reason for a 404.
func (s *Site) Render(route Route, group *folder.Entry, query Query) (string, error) {
	if group == nil {
		return "", fmt.Errorf("no group's selector matches the labels %.300q", query.text())
	}
	text, err := s.render(route, group, query)
	if err != nil {
		return "", fmt.Errorf("the group %q matches, but %w", group.File, err)
	}
	return text, nil
}

func (q Query) text() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(q.Labels)) {
		pairs = append(pairs, key+"="+q.Labels[key])
	}
	return strings.Join(pairs, ",")
}

func (s *Site) render(route Route, group *folder.Entry, query Query) (string, error) {
	if route == Metadata {
		return environment(variables(group, query)), nil
	}
	if group.Profile == "" {
		return "", errors.New("it names no profile")
	}
	profile, err := s.Folder.Profile(group.Profile)
	switch {
	case err != nil:
		return "", fmt.Errorf("its profile cannot be read: %w", err)
	case route == Ignition:
		return s.ignition(profile.IgnitionID, group, query)
	case route == Cloud:
		return s.cloud(profile.CloudID, group, query)
	case route == Generic:
		return s.execute(folder.Generic, profile.GenericID, group, query)
	case profile.Boot == nil:
		return "", fmt.Errorf("its profile %q has no boot", group.Profile)
	case route == GRUB:
		return grubMenu(profile.Boot), nil
	}
	return ipxeScript(profile.Boot), nil
}

// each writes every item between before and after. Nothing is quoted: the values are the boot loader's own syntax.
func each(before string, items []string, after string) string {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(before + item + after)
	}
	return text.String()
}

func ipxeScript(boot *folder.Boot) string {
	return "#!ipxe\nkernel " + boot.Kernel + each(" ", boot.Args, "") + "\n" + each("initrd ", boot.Initrd, "\n") + "boot\n"
}

func grubMenu(boot *folder.Boot) string {
	entry := func(firmware, suffix string) string {
		return `menuentry "CoreOS (` + firmware + `)" {` + "\n" +
			`echo "Loading kernel"` + "\n" +
			"linux" + suffix + ` "` + boot.Kernel + `"` + each(" ", boot.Args, "") + "\n" +
			`echo "Loading initrd"` + "\n" +
			"initrd" + suffix + " " + each(` "`, boot.Initrd, `"`) + "\n}\n"
	}
	return "default=0\nfallback=1\ntimeout=1\n" + entry("EFI", "efi") + entry("BIOS", "")
}
