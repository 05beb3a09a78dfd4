package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"

	"github.com/firesteel/firesteel/ipxe"
)

// Off is the address or the mode that turns a listener off.
const Off = "off"

// dhcpServer is the mode in which the daemon gives addresses itself.
const dhcpServer = "server"

// Config is the daemon's settings. Each field is the flag of that name; see docs/daemon.md.
type Config struct {
	DataDir           string
	Store             StoreConfig
	Interfaces        []string
	Advertise         string
	DHCP              string
	DHCPNetworks      []DHCPNetwork // the one that the --dhcp- flags describe, or those in dhcp-networks
	TFTP              string
	TFTPBlockSize     int
	TFTPSinglePort    bool
	HTTP              string
	BootNetworks      []netip.Prefix // none for every address
	API               string
	APICert, APIKey   string
	RouterAdvert      string
	Loaders           []string
	Load              []string
	Discover          bool
	Matchbox          MatchboxConfig // its DataPath is --matchbox-dir
	MatchboxAnswerAll bool
	HooksDir          string
	OSMirrors         []string
	Webhook           string
	WebhookKeyFile    string
	Log               *slog.Logger
}

// DefaultConfig returns the defaults, with no DataDir.
func DefaultConfig() Config {
	return Config{
		DHCP: "proxy", TFTP: ":69", HTTP: ":8080", API: "127.0.0.1:8090", RouterAdvert: "auto", Log: slog.Default(),
		TFTPBlockSize: 1468, // fills an Ethernet frame
	}
}

func (c Config) check() error {
	if c.DataDir == "" {
		return errors.New("--data-dir is empty")
	}
	if c.DHCP != "proxy" && c.DHCP != dhcpServer && c.DHCP != Off {
		return fmt.Errorf("--dhcp %q: use proxy, server or off", c.DHCP)
	}
	if _, err := c.networks(); err != nil {
		return err
	}
	if c.RouterAdvert != "auto" && c.RouterAdvert != Off {
		return fmt.Errorf("--router-advert %q: use auto or off", c.RouterAdvert)
	}
	if _, err := ipxe.ParseDefaults(c.Loaders); err != nil {
		return fmt.Errorf("--loader: %w", err)
	}
	if c.TFTPBlockSize < 512 || c.TFTPBlockSize > 65464 {
		return fmt.Errorf("--tftp-block-size %d: use 512 to 65464", c.TFTPBlockSize)
	}
	for _, listener := range []struct{ flag, address, example string }{
		{"tftp", c.TFTP, ":69"}, {"http", c.HTTP, ":8080"}, {"api", c.API, "127.0.0.1:8090"},
	} {
		_, port, err := net.SplitHostPort(listener.address)
		if _, portErr := strconv.ParseUint(port, 10, 16); cmp.Or(err, portErr) != nil && listener.address != Off {
			return fmt.Errorf("--%s %q: want an address and a port, such as %s, or off", listener.flag, listener.address, listener.example)
		}
	}
	if (c.APICert == "") != (c.APIKey == "") {
		return errors.New("--api-cert and --api-key go together; give both, or neither for a generated certificate")
	}
	if m := c.Matchbox; m.DataPath == "" && (m.AssetsPath+m.RPCAddress+m.KeyRingPath != "" || c.MatchboxAnswerAll) {
		return errors.New("the other --matchbox- flags need --matchbox-dir")
	}
	_, err := c.advertised()
	return cmp.Or(err, c.checkWebhook(), c.Store.check())
}

// advertised reads Advertise. Its port is 0 where none is given.
func (c Config) advertised() (netip.AddrPort, error) {
	if c.Advertise == "" {
		return netip.AddrPort{}, nil
	}
	advertised, err := netip.ParseAddrPort(c.Advertise)
	if err != nil {
		address, _ := netip.ParseAddr(c.Advertise)
		advertised = netip.AddrPortFrom(address, 0)
	}
	if address := advertised.Addr(); !address.Is4() || address.IsUnspecified() || address.IsMulticast() {
		return advertised, fmt.Errorf("--advertise %q: want an IPv4 address that machines can reach, such as 192.0.2.10 or 192.0.2.10:8080", c.Advertise)
	}
	return advertised, nil
}
