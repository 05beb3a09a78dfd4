package web

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	butane "github.com/coreos/ignition/v2/butane/config"
	"github.com/coreos/ignition/v2/butane/config/common"
	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
)

func (s *Site) ignition(name string, group *folder.Entry, query Query) (string, error) {
	if extension := path.Ext(name); extension == ".ign" || extension == ".ignition" {
		raw, err := s.read(folder.Ignition, name)
		if err == nil && len(raw) == 0 { // Ignition would take that for no config, and boot on
			err = fmt.Errorf("ignition/%s is empty", name)
		}
		return strings.TrimPrefix(string(raw), byteOrderMark), err
	}
	text, err := s.execute(folder.Ignition, name, group, query)
	if err != nil {
		return "", err
	}
	// Without FilesDir, Butane refuses local: sources, by which a template could read the server's files.
	config, found, err := butane.TranslateBytes([]byte(text), common.TranslateBytesOptions{})
	switch {
	case errors.Is(err, common.ErrNoVariant):
		return "", fmt.Errorf("ignition/%s %s", name, whyNoVariant(text))
	case err != nil:
		for _, entry := range found.Entries {
			if entry.Kind.IsFatal() {
				err = errors.New(entry.String())
				break
			}
		}
		return "", fmt.Errorf("ignition/%s, as rendered, is not valid Butane: %.500w", name, err)
	}
	return string(config), nil
}

// An editor on Windows may put this first, and neither Ignition nor cloud-init reads past it.
const byteOrderMark = "\ufeff"

var containerLinuxKeys = []string{"storage", "systemd", "networkd", "passwd", "etcd", "flannel", "docker", "locksmith", "update", "ignition"}

func whyNoVariant(text string) string {
	var keys map[string]yaml.Node
	_ = yaml.Unmarshal([]byte(text), &keys) // then there are none
	switch {
	case strings.HasPrefix(strings.TrimSpace(text), "{") && keys["ignition"].Kind != 0:
		return "is Ignition JSON, which is served only from a file whose name ends in .ign, and is then no template"
	case slices.ContainsFunc(containerLinuxKeys, func(key string) bool { return keys[key].Kind != 0 }):
		return "is a Container Linux Config, which Matchbox has not read since v0.10. To make it Butane, " +
			`start it with "variant: flatcar" and "version: 1.0.0", drop each "filesystem: root", write enabled for enable and ` +
			"contents.source for contents.remote.url, and turn networkd units into files under /etc/systemd/network. " +
			"Or translate it with ct, and store the result as NAME.ign"
	}
	return `is not Butane, which needs variant and version, such as "variant: flatcar" and "version: 1.0.0"`
}

func (s *Site) cloud(name string, group *folder.Entry, query Query) (string, error) {
	text, err := s.execute(folder.Cloud, name, group, query)
	if text = strings.TrimPrefix(text, byteOrderMark); err != nil || strings.HasPrefix(text, "#!") {
		return text, err
	}
	if first, _, _ := strings.Cut(text, "\n"); strings.TrimRightFunc(first, unicode.IsSpace) != "#cloud-config" {
		return "", fmt.Errorf("cloud/%s starts with neither #! nor the line #cloud-config; /generic serves any text", name)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", fmt.Errorf("cloud/%s, as rendered, is not YAML: %.300s", name, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return text, nil
}
