package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/ipxe"
	"github.com/firesteel/firesteel/server/internal/doctor"
	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/render"
)

// Doctor checks whether a daemon with config would boot machines here, whether or not one runs, and writes nothing.
// On each of config.Interfaces it asks which DHCP servers answer, and listens for probeTime.
func Doctor(ctx context.Context, config Config, probeTime time.Duration) []api.Check {
	p, err := newPatient(config)
	if err != nil {
		return []api.Check{{Status: api.CheckFailed, Name: "settings", Message: err.Error()}}
	}
	settings := api.Check{Status: api.CheckOK, Name: "settings", Message: fmt.Sprintf("--dhcp %s on %s",
		config.DHCP, cmp.Or(strings.Join(config.Interfaces, ", "), "all interfaces"))}
	if config.DHCP == Off {
		settings.Message = "--dhcp off, so the site's DHCP server names the boot files"
	}
	host, _ := hostAddresses() // a later check says so
	for _, subnet := range p.subnets {
		if doubt := maskDoubt(subnet, host); doubt != "" {
			settings.Status, settings.Message = api.CheckWarning, doubt
		}
	}
	return slices.Concat([]api.Check{settings}, p.checkCertificate(), p.checkEtcd(ctx), config.checkBootNetworks(), doctor.Run(ctx, doctor.Config{
		DHCP: config.DHCP, Interfaces: config.Interfaces, Subnets: p.subnets, Advertise: p.address.advertised, Ports: config.ports(),
		RouterAdvert: config.DHCP != Off && config.RouterAdvert != Off, Discover: config.Discover, ChoseARM64: p.chosen[api.UEFIARM64] != "",
		DataDir: p.data.folder, Private: []string{TokenFile, keyFile, certificateKeyFile}, Site: p.site, ProbeTime: probeTime,
		BootAddress: p.address.addressFor, Ask: p.ask, Read: p.read,
	}))
}

// Snippet returns the configuration with which a site's own DHCP server, which is dnsmasq, isc or kea, sends
// machines to a daemon with config.
func Snippet(config Config, server string) (string, error) {
	p, err := newPatient(config)
	if err != nil {
		return "", err
	}
	if config.HTTP == Off {
		return "", errors.New("with --http off there is no script to send machines to; pass the daemon's --http")
	}
	for _, name := range config.Interfaces {
		if _, err := net.InterfaceByName(name); err != nil {
			return "", fmt.Errorf("--interface: this host has no %q; name one of its own, or pass --advertise in place of it", name)
		}
	}
	return doctor.Snippet(server, p.address.likely(), p.site.Loaders.Default)
}

// patient is a daemon as its settings describe it, with nothing opened or made.
type patient struct {
	config  Config
	data    dataDir
	address bootAddress
	subnets []netip.Prefix
	chosen  map[api.Firmware]string
	site    render.Site
}

func newPatient(config Config) (_ *patient, err error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	p := &patient{config: config, address: bootAddress{interfaces: config.Interfaces}}
	if p.data.folder, err = filepath.Abs(config.DataDir); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	p.address.advertised, _ = config.advertised()
	if config.HTTP != Off {
		listening, err := net.ResolveTCPAddr("tcp", config.HTTP)
		if err != nil {
			return nil, fmt.Errorf("--http: %w; give an address of this host", err)
		}
		p.address.listening = listening.AddrPort()
	}
	networks, _ := config.networks()
	for _, network := range networks {
		p.subnets = append(p.subnets, network.Subnet)
	}
	p.chosen, _ = ipxe.ParseDefaults(config.Loaders)
	p.site = render.Site{Assets: p.data.path(assetsFolder), Loaders: ipxe.NewLoaders(p.data.path(loadersFolder), p.chosen), URL: p.address.likelyURL}
	if matchbox := config.Matchbox; matchbox.DataPath != "" {
		if err := folder.CheckDirectory(matchbox.DataPath); err != nil {
			return nil, fmt.Errorf("--matchbox-dir: %w", err)
		}
		p.site.MoreAssets = cmp.Or(matchbox.AssetsPath, filepath.Join(matchbox.DataPath, "assets"))
	}
	return p, nil
}

func (c Config) ports() (ports []doctor.Port) {
	devices := slices.Compact(slices.Sorted(slices.Values(c.Interfaces)))
	if len(devices) == 0 {
		devices = []string{""}
	}
	for _, device := range devices {
		for _, address := range []string{":67", ":4011"} {
			if c.DHCP != Off {
				ports = append(ports, doctor.Port{Use: doctor.DHCP, Network: "udp", Address: address, Device: device,
					WayOut: "--dhcp off and have the site's DHCP server point here, or --interface for a network where the port is free"})
			}
		}
	}
	return slices.DeleteFunc(append(ports,
		doctor.Port{Use: doctor.TFTP, Network: "udp", Address: c.TFTP, WayOut: "--tftp with another address, or off"},
		doctor.Port{Use: doctor.HTTP, Network: "tcp", Address: c.HTTP, WayOut: "--http with another address"},
		doctor.Port{Use: doctor.API, Network: "tcp", Address: c.API, WayOut: "--api with another address"},
		doctor.Port{Use: doctor.Matchbox, Network: "tcp", Address: cmp.Or(c.Matchbox.RPCAddress, Off), WayOut: "--matchbox-rpc-address with another address"},
	), func(port doctor.Port) bool { return port.Address == Off })
}

func (p *patient) ask(ctx context.Context) (api.Checkup, error) {
	token, err := os.ReadFile(p.data.path(TokenFile))
	if err != nil {
		return api.Checkup{}, err
	}
	endpoint, err := ReadEndpoint(p.data.folder)
	if _, port, _ := net.SplitHostPort(p.config.API); err != nil || !strings.HasSuffix(endpoint.URL, ":"+port) { // only that port's holder is known
		return api.Checkup{}, fmt.Errorf("%s does not name a daemon on port %s", p.data.path(endpointFile), port)
	}
	daemon, err := client.New(endpoint.URL, strings.TrimSpace(string(token)), client.WithFingerprint(endpoint.Fingerprint))
	if err != nil {
		return api.Checkup{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute) // it renders for the whole fleet
	defer cancel()
	return daemon.Checkup(ctx)
}
