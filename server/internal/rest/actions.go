package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/profiles"
	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/server/internal/discovery"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/matchbox/web"
	"github.com/firesteel/firesteel/server/internal/render"
)

type renderInput struct {
	Named
	What         string   `path:"what" enum:"ipxe,grub,ignition,user-data,meta-data,vendor-data,network-config,installer,template"`
	File         string   `query:"file" doc:"The name of the template, or of the installer's file."`
	Provisioning bool     `query:"provisioning" doc:"For ipxe and grub: the script that provision would give a machine that is now sent to its disk."`
	Masked       bool     `query:"masked" doc:"Render with placeholders for Secrets, a cluster's keys and the ticket. Below the role admin it is always so."`
	Arch         api.Arch `query:"arch" enum:"amd64,arm64" doc:"The default is the machine's, where that is known, and else amd64."`
}

const plainText = "text/plain; charset=utf-8"

type file struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func fileResponse(contentTypes ...string) map[string]*huma.Response {
	content := map[string]*huma.MediaType{}
	for _, contentType := range contentTypes {
		content[contentType] = &huma.MediaType{}
	}
	return map[string]*huma.Response{"200": {Description: "OK", Content: content}}
}

func (h *handlers) registerActions() {
	tags := []string{api.KindMachine.Plural()}
	register(h, viewer, huma.Operation{
		Method: http.MethodGet, Path: prefix + "/machines/{name}/explain", OperationID: "explain-machine", Tags: tags,
		Summary: "Say what a machine, or an unknown MAC, would get, and where its last boot stopped",
	}, h.explain)
	register(h, viewer.revealing(), huma.Operation{
		Method: http.MethodGet, Path: prefix + "/machines/{name}/render/{what}", OperationID: "render-machine", Tags: tags,
		Summary: "Get a machine's script or config, with any Secrets in it unless it is masked", Responses: fileResponse("text/plain", "application/json"),
	}, h.render)
}

// findMAC returns a MAC of the machine of that name, or else the MAC that name spells, known or not.
func (h *handlers) findMAC(view *inventory.View, name string) (api.MAC, error) {
	if entry := view.Get(api.KindMachine, name); entry != nil {
		return h.Explainer.Port(view, entry.Resource.(*api.Machine)), nil
	}
	if discovery.IsName(name) {
		name = name[len(name)-12:]
	}
	mac, err := api.ParseMAC(name)
	if err != nil && strings.Contains(name, ":") {
		return mac, newProblem(http.StatusBadRequest, err.Error())
	} else if err != nil {
		return mac, newProblem(http.StatusNotFound, view.NotFound(api.KindMachine, name))
	}
	return mac, nil
}

func (h *handlers) explain(_ context.Context, input *Named) (*body[api.Explanation], error) {
	view := h.Inventory.View()
	mac, err := h.findMAC(view, input.Name)
	if err != nil {
		return nil, err
	}
	return &body[api.Explanation]{h.Explainer.Explain(view, mac)}, nil
}

var scriptLoaders = map[string]render.Loader{"ipxe": render.IPXE, "grub": render.GRUB}

func (h *handlers) render(ctx context.Context, input *renderInput) (*file, error) {
	if caller, _ := access.CallerOf(ctx); !caller.Role.Includes(api.RoleAdmin) {
		input.Masked = true
	}
	view := h.Inventory.View()
	mac, err := h.findMAC(view, input.Name)
	if err != nil {
		return nil, err
	}
	d, query := h.Explainer.Decide(view, mac)
	if d.Group != nil {
		return h.renderFromFolder(d.Group, query, input)
	}
	loader, isScript := scriptLoaders[input.What]
	if d.Action == api.ActionLocal && isScript && !input.Provisioning {
		return &file{plainText, []byte(loader.LocalScript(d.Machine))}, nil
	}
	if d.Machine != nil && (d.Profile == nil || (d.Profile == profiles.Agent && !isScript)) { // what `provision` would give it
		if d.Profile, d.Subject, d.Ticket = view.ProfileOf(d.Machine), d.Machine, ""; d.Profile != nil && d.Profile.Spec().Install != nil {
			d.Ticket = profiles.SampleTicket
		}
	}
	if d.Profile == nil {
		return nil, newProblem(http.StatusNotFound, "there is nothing to render: "+strings.Join(d.Reasons(), "; "))
	}
	in := d.Input(mac, cmp.Or(input.Arch, view.Arch(d.Subject)), h.Site.URL(), view)
	in.Private, in.OtherServers = true, h.Site.OtherServers(in)
	if input.Masked {
		in = view.Mask(in)
	}
	rendered, err := renderProfile(d.Profile, in, input)
	if _, isFault := errors.AsType[*profiles.Fault](err); isFault && input.Masked && d.Profile.Mentions(d.Subject, "secret") {
		err = fmt.Errorf("%w (each Secret read as %s here; if a template needs the real value, only an admin can render it, without masks)", err, profiles.Redacted)
	}
	return rendered, renderProblem(err)
}

func (h *handlers) renderFromFolder(group *folder.Entry, query web.Query, input *renderInput) (*file, error) {
	if input.Masked {
		return nil, newProblem(http.StatusUnprocessableEntity, "the Matchbox folder answers this machine, and nothing marks what is secret in its files, "+
			"so they cannot be masked; an admin can see them with `firesteel render`")
	}
	route, ok := map[string]web.Route{"ipxe": web.IPXE, "grub": web.GRUB, "ignition": web.Ignition, "user-data": web.Cloud}[input.What]
	if !ok {
		return nil, newProblem(http.StatusNotFound, "the Matchbox folder answers this machine, and has only ipxe, grub, ignition and user-data")
	}
	text, err := h.Explainer.Folder.Render(route, group, query)
	return &file{plainText, []byte(text)}, renderProblem(err)
}

func renderProfile(profile *profiles.Profile, in profiles.Input, input *renderInput) (*file, error) {
	var text string
	var err error
	switch input.What {
	case "ignition":
		config, _, err := profile.Ignition(in)
		return &file{"application/json", []byte(config.JSON)}, err
	case "ipxe", "grub":
		var script render.Script
		script, err = render.BootScript(profile, in, scriptLoaders[input.What])
		text = script.Text
	case "installer":
		text, _, err = profile.InstallerFile(in, input.File)
	case "template":
		text, err = profile.Template(in, input.File)
	default:
		var files profiles.NoCloud
		files, _, err = profile.CloudInit(in)
		text = files.ByName()[input.What]
	}
	return &file{plainText, []byte(text)}, err
}

func renderProblem(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, profiles.ErrNoConfig):
		return newProblem(http.StatusNotFound, err.Error())
	}
	return newProblem(http.StatusUnprocessableEntity, err.Error())
}
