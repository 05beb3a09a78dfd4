// Package provider is what each way to control a machine has in common. bmclib passes its words as plain strings.
package provider

import (
	"context"
	"net"
	"time"

	"github.com/bmc-toolbox/bmclib/v2/bmc"
)

// Provider serves one operation on one machine. Its errors are those of package fault.
// An Open that fails leaves nothing to close.
type Provider interface {
	bmc.Provider
	bmc.Opener
	bmc.Closer
	bmc.PowerStateGetter
	bmc.PowerSetter
}

// What PowerStateGet gives. PowerSet takes On, Off and Soft.
const (
	On       = "on"
	Off      = "off"
	Starting = "starting"
	Stopping = "stopping"
	Unknown  = "unknown"
	Soft     = "soft"
)

// What BootDeviceSet takes.
const (
	Network = "network"
	Disk    = "disk"
)

// Dial opens a connection, as net.Dialer does.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// Pause waits, and reports whether ctx outlasted that.
func Pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}
