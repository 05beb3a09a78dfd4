package redfish

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/fault"
)

const (
	maxMembers = 256
	maxPages   = 16
)

type link struct {
	Path string `json:"@odata.id"`
}

type collection struct {
	Members  []link
	NextPage string `json:"Members@odata.nextLink"`
}

// system is a ComputerSystem, or the object that holds its pending settings.
type system struct {
	ETag               string `json:"@odata.etag"`
	PowerState         schema.PowerState
	Boot               override
	EthernetInterfaces link
	Settings           struct{ SettingsObject link } `json:"@Redfish.Settings"`
	Actions            struct {
		Reset struct {
			Target  string             `json:"target"`
			Allowed []schema.ResetType `json:"ResetType@Redfish.AllowableValues"`
		} `json:"#ComputerSystem.Reset"`
	}
}

type networkPort struct {
	MACAddress, PermanentMACAddress string
	Links                           struct{ HostInterface link }
}

func (p *Provider) findSystem(ctx context.Context) error {
	if p.URL.System != "" {
		p.systemPath = systemsPath + "/" + p.URL.System
		return nil
	}
	systems, err := p.members(ctx, systemsPath)
	switch {
	case err != nil:
		return err
	case len(systems) == 0:
		return fault.Temporary.Errorf("lists no system; it may still be starting, or else bmc.url names an enclosure and not a machine's BMC")
	case len(systems) > 1:
		return fault.Refused.Errorf("controls %d systems (%s); name one by ending bmc.url with %s/ID", len(systems), p.names(systems), systemsPath)
	}
	p.systemPath = systems[0]
	return nil
}

func (p *Provider) system(ctx context.Context) (system, error) {
	found, _, err := get[system](ctx, p, p.systemPath)
	if statusOf(err) == http.StatusNotFound && p.URL.System != "" {
		if systems, err := p.members(ctx, systemsPath); err == nil {
			return found, fault.Refused.Errorf("has no system %q; end bmc.url with one that it has (%s)", p.URL.System, p.names(systems))
		}
	}
	return found, err
}

func (p *Provider) names(links []string) string {
	var names []string
	for _, link := range links {
		names = append(names, path.Base(link))
	}
	return p.Login.Quote(strings.Join(names, ", "))
}

func (p *Provider) members(ctx context.Context, page string) (links []string, err error) {
	for pages := 0; page != "" && pages < maxPages; pages++ {
		listed, _, err := get[collection](ctx, p, page)
		if err != nil {
			return nil, err
		}
		for _, member := range listed.Members {
			if member.Path != "" && len(links) < maxMembers && !slices.Contains(links, member.Path) {
				links = append(links, member.Path)
			}
		}
		page = listed.NextPage
	}
	return links, nil
}

// HostMACs lists the MACs that the BMC knows its host to have. Each port costs a slow request, so it
// stops at one that is among expected. What the BMC will never show is left out, without an error.
func (p *Provider) HostMACs(ctx context.Context, expected []api.MAC) (macs []api.MAC, err error) {
	found, err := p.system(ctx)
	if err != nil {
		return nil, err
	}
	ports, err := p.members(ctx, found.EthernetInterfaces.Path)
	if err != nil && !fault.Refused.Has(err) {
		return nil, err
	}
	for _, link := range ports {
		port, _, err := get[networkPort](ctx, p, link)
		if err != nil && !fault.Refused.Has(err) {
			return nil, err
		}
		// The USB port between a host and its BMC has the same MAC in every machine of a model.
		if port.Links.HostInterface.Path != "" || path.Base(link) == "ToManager" {
			continue
		}
		for _, text := range []string{port.MACAddress, port.PermanentMACAddress} {
			// A BMC fills in zeros or ones for a port that it has not yet learned of.
			if mac, err := api.ParseMAC(text); err == nil && mac != (api.MAC{}) && mac[0] != 0xff && !slices.Contains(macs, mac) {
				macs = append(macs, mac)
			}
		}
		if slices.ContainsFunc(macs, func(mac api.MAC) bool { return slices.Contains(expected, mac) }) {
			break
		}
	}
	return macs, nil
}
