package webui

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
)

// A browser is slow to lay out much more.
const maxShownBytes = 256 << 10

// config is one file that a machine gets.
type config struct {
	Title, Text, Problem string
	Cut                  bool

	what    string
	options client.RenderOptions
	files   []config // those that an Ignition config holds
}

func (v *visit) configs() error {
	machine, err := get[*api.Machine](v, api.KindMachine)
	if err != nil {
		return err
	}
	wanted := []config{
		{Title: "iPXE script", what: "ipxe"},
		{Title: "iPXE script during an install", what: "ipxe", options: client.RenderOptions{Provisioning: true}},
		{Title: "Ignition", what: "ignition"},
		{Title: "The installer's answers", what: "installer"},
	}
	for _, file := range []string{"user-data", "vendor-data", "network-config", "meta-data"} {
		wanted = append(wanted, config{Title: "cloud-init's " + file, what: file})
	}
	if profile, err := v.daemon.Get(v.ctx, api.KindProfile, cmp.Or(machine.Profile, machine.Status.Profile)); err == nil {
		for _, name := range slices.Sorted(maps.Keys(profile.(*api.Profile).Templates)) {
			wanted = append(wanted, config{Title: "Template " + name, what: "template", options: client.RenderOptions{File: name}})
		}
	}
	var shown []config
	for _, c := range wanted {
		v.render(machine.Name, &c)
		if repeats := c.options.Provisioning && len(shown) > 0 && shown[0].Text == c.Text; c.Text+c.Problem != "" && !repeats {
			shown = append(append(shown, c), c.files...)
		}
	}
	return showMachine(v, machine, "configs", shown)
}

// render leaves c empty if the machine gets no such file.
func (v *visit) render(machine string, c *config) {
	c.options.Masked = true
	text, err := v.daemon.Render(v.ctx, machine, c.what, c.options)
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		c.Problem = err.Error()
	}
	var indented bytes.Buffer
	if c.what == "ignition" && json.Indent(&indented, text, "", "  ") == nil {
		text, c.files = indented.Bytes(), ignitionFiles(text)
	}
	c.setText(text)
}

func (c *config) setText(text []byte) {
	c.Text, c.Cut = strings.ToValidUTF8(string(text[:min(len(text), maxShownBytes)]), "\uFFFD"), len(text) > maxShownBytes
}
