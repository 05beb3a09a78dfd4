// Package bmc controls the power, the next boot device and the serial console of machines: by IPMI, Redfish,
// Wake-on-LAN or an administrator's program. Every error is a sentence for an operator, and holds no password.
package bmc

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/gate"
	"github.com/firesteel/firesteel/bmc/internal/login"
	"github.com/firesteel/firesteel/bmc/internal/provider"
	"github.com/firesteel/firesteel/internal/bmcurl"
)

// An error that is neither of these is a refusal, which lasts until an operator changes something.
var (
	// ErrUnsupported matches the error for what this kind of control cannot do.
	ErrUnsupported = errors.New("this kind of control cannot do that")
	// ErrTemporary matches an error after which a later try may succeed.
	ErrTemporary = errors.New("a later try may succeed")
)

// ErrLogin matches the refusal of a user name or password. More tries with them may lock the account.
var ErrLogin = errors.New("the login was refused")

// The longest that each operation may take, once it has its turn.
const (
	readTime   = time.Minute
	changeTime = 3 * time.Minute
)

// Config is the settings of a Fleet.
type Config struct {
	HooksDir   string   // for exec://NAME
	Interfaces []string // where a bare wol:// broadcasts; empty for all that are up and can broadcast
}

// Target is a machine, and the way to control it.
type Target struct {
	Machine  string // its name
	MACs     []api.MAC
	Firmware api.Firmware // "" if unknown: Redfish then leaves the mode alone, and IPMI asks for UEFI
	BMC      api.BMC      // valid, with Password filled in
	// Permit, if set, is asked just before each command that changes anything. Its error ends the operation, which then wraps it.
	Permit func(context.Context) error
}

// Device is something to boot from.
type Device string

// The devices.
const (
	Network Device = provider.Network
	Disk    Device = provider.Disk
)

// Fleet controls any number of machines, with one operation at a time on each BMC. It is safe for concurrent use.
type Fleet struct {
	config   Config
	gate     *gate.Gate
	logins   login.Book
	dial     provider.Dial
	consoles sync.Map // the set of controllers whose console is open
}

// New makes a Fleet. It holds nothing that needs closing.
func New(config Config) *Fleet {
	return &Fleet{config: config, gate: gate.New(), logins: login.NewBook(), dial: new(net.Dialer).DialContext}
}

// Power reads whether a machine is on. Where there is no way to ask, it gives api.PowerUnknown and no error.
func (f *Fleet) Power(ctx context.Context, target Target) (api.PowerState, error) {
	c, err := f.control(target)
	if err != nil {
		return api.PowerUnknown, err
	}
	state := provider.Unknown
	err = c.inSession(ctx, readTime, func(ctx context.Context, s *session) (err error) {
		state, err = s.client.GetPowerState(ctx)
		return err
	})
	return powerState(state), err
}

// SetPower makes a change unless the machine is already so, waits until it shows, and gives the state last read.
func (f *Fleet) SetPower(ctx context.Context, target Target, change api.PowerChange) (api.PowerState, error) {
	c, err := f.control(target)
	if err != nil {
		return api.PowerUnknown, err
	}
	steps, known := powerSteps[change]
	if !known {
		return api.PowerUnknown, c.report(ctx, fault.Refused.Errorf("knows no power change %q; use on, off, soft or cycle", change))
	}
	power := powerSwitch{state: provider.Unknown}
	err = c.inSession(ctx, changeTime, func(ctx context.Context, s *session) error {
		if err := s.checkMachine(ctx); err != nil {
			return err
		}
		power.session = s
		return power.run(ctx, steps)
	})
	return powerState(power.state), err
}

// SetNextBoot chooses the device of the next boot only, and reads that back.
func (f *Fleet) SetNextBoot(ctx context.Context, target Target, device Device) error {
	c, err := f.control(target)
	switch {
	case err != nil:
		return err
	case device != Network && device != Disk:
		return c.report(ctx, fault.Refused.Errorf("knows no boot device %q; use network or disk", device))
	case !c.url.SetsBoot():
		return c.report(ctx, fault.Unsupported.Errorf("cannot choose the boot device; put the network first in the machine's boot order, "+
			"or give bmc.url a BMC or a hook with ?boot=true"))
	}
	return c.inSession(ctx, changeTime, func(ctx context.Context, s *session) error {
		if err := s.checkMachine(ctx); err != nil {
			return err
		}
		if err := s.askLeave(ctx); err != nil {
			return err
		}
		_, err := s.client.SetBootDevice(ctx, string(device), false, target.Firmware != api.BIOS)
		return err
	})
}

// Fingerprint gives that of the certificate that a Redfish BMC shows, trusted or not. It sends no credentials.
func (f *Fleet) Fingerprint(ctx context.Context, target Target) (fingerprint api.Fingerprint, err error) {
	c, err := f.control(target)
	switch {
	case err != nil:
		return fingerprint, err
	case c.url.Scheme != bmcurl.Redfish:
		return fingerprint, c.report(ctx, fault.Unsupported.Errorf("has no certificate; only a bmc.url with redfish:// uses TLS"))
	}
	err = c.inTurn(ctx, readTime, func(ctx context.Context) (err error) {
		fingerprint, err = c.redfish().Fingerprint(ctx)
		return err
	})
	return fingerprint, err
}
