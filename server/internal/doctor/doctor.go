// Package doctor checks whether a host, its network and the daemon's settings would boot a machine, with or without
// the daemon running. It writes nothing. It also makes the configuration for a site's own DHCP server.
package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/render"
)

const (
	modeServer = "server"
	modeOff    = "off"
)

// Config is the daemon's settings, which have passed its own check.
type Config struct {
	DHCP         string
	Interfaces   []string
	Subnets      []netip.Prefix // where it gives addresses
	Advertise    netip.AddrPort
	Ports        []Port
	RouterAdvert bool
	Discover     bool
	ChoseARM64   bool // the site has named a loader for it, and so has such machines
	DataDir      string
	Private      []string // the files in DataDir that only the daemon should read
	Site         render.Site
	ProbeTime    time.Duration
	// BootAddress is what a machine is told whose request arrived on local.
	BootAddress func(local netip.Addr) netip.AddrPort
	// Ask has the running daemon check its inventory. Read does that from the data folder, which a daemon keeps locked.
	Ask, Read func(context.Context) (api.Checkup, error)
}

type report []api.Check

func (r *report) add(status api.CheckStatus, name, format string, args ...any) {
	*r = append(*r, api.Check{Status: status, Name: name, Message: fmt.Sprintf(format, args...)})
}

// exam is one run, with what earlier checks have found for later ones.
type exam struct {
	Config
	report
	links     []link
	daemon    *process // nil unless it is seen to run
	holdsPort map[uint16]bool
	servesWeb bool // the daemon has the boot port
	answered  bool // its API gave the checkup
	checkup   api.Checkup
	unread    error  // why there is no checkup
	grub      string // a loader in use that leads to GRUB, or ""
}

// Run makes every check.
func Run(ctx context.Context, config Config) []api.Check {
	e := &exam{Config: config, holdsPort: map[uint16]bool{}}
	e.checkInterfaces()
	e.checkPorts(ctx)
	e.checkCapabilities()
	e.checkDataDir()
	e.checkInventory(ctx)
	e.checkLoaders()
	e.checkAssets()
	e.checkAddress(ctx)
	e.checkDHCP(ctx)
	return e.report
}
