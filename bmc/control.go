package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/hook"
	"github.com/firesteel/firesteel/bmc/internal/ipmi"
	"github.com/firesteel/firesteel/bmc/internal/login"
	"github.com/firesteel/firesteel/bmc/internal/provider"
	"github.com/firesteel/firesteel/bmc/internal/redfish"
	"github.com/firesteel/firesteel/bmc/internal/wol"
	"github.com/firesteel/firesteel/internal/bmcurl"
)

const (
	queueTime = changeTime + time.Minute // the longest wait for a turn; it outlasts any one operation that is ahead
	hookTime  = 30 * time.Second
)

// control is a Target as a Fleet reaches it.
type control struct {
	fleet  *Fleet
	target Target
	url    bmcurl.URL
	login  login.Login
}

func (f *Fleet) control(target Target) (*control, error) {
	url, err := bmcurl.Parse(target.BMC.URL)
	if err != nil {
		return nil, fmt.Errorf("machine %q: bmc.url: %w", target.Machine, err)
	}
	// One account may be allowed one protocol and not the other.
	service := string(url.Scheme) + "://" + url.Controller()
	password := strings.TrimRight(target.BMC.Password, "\r\n")
	return &control{f, target, url, f.logins.Login(service, target.BMC.Username, password)}, nil
}

func (c *control) provider() provider.Provider {
	t := c.target
	switch c.url.Scheme {
	case bmcurl.IPMI:
		return c.ipmi()
	case bmcurl.Exec:
		return &hook.Provider{
			Folder: c.fleet.config.HooksDir, Program: c.url.Hook, TimeLimit: hookTime,
			Machine: t.Machine, MACs: t.MACs, Firmware: t.Firmware, Quoter: c.login.Quoter,
		}
	case bmcurl.WakeOnLAN:
		return &wol.Provider{URL: c.url, MACs: t.MACs, Interfaces: c.fleet.config.Interfaces}
	}
	return c.redfish()
}

func (c *control) ipmi() *ipmi.Provider {
	return &ipmi.Provider{URL: c.url, Login: c.login, CipherSuite: c.target.BMC.CipherSuite, Dial: c.fleet.dial}
}

func (c *control) redfish() *redfish.Provider {
	t := c.target
	return &redfish.Provider{URL: c.url, Login: c.login, Settings: t.BMC, Machine: t.Machine, Firmware: t.Firmware, Dial: c.fleet.dial}
}

// inTurn runs an operation once the gate admits it, for no longer than limit.
func (c *control) inTurn(ctx context.Context, limit time.Duration, operation func(context.Context) error) error {
	key := cmp.Or(c.url.Controller(), "machine "+c.target.Machine)
	queuing, cancel := context.WithTimeout(ctx, queueTime)
	defer cancel()
	leave, err := c.fleet.gate.Enter(queuing, key)
	if err != nil {
		return c.report(ctx, fault.Temporary.Errorf("was not asked, because other operations were still ahead; try again"))
	}
	defer leave()

	working, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = operation(working)
	if refusal, ok := errors.AsType[forbidden](err); ok {
		return fmt.Errorf("%s was given no further command: %w", c.subject(), refusal.error)
	}
	_, worded := errors.AsType[*fault.Error](err)
	if err != nil && working.Err() != nil && (!worded || fault.Silent.Has(err)) {
		err = fault.Temporary.Errorf("did not answer in the time that was left; try again, and check bmc.url and the network if this lasts")
	} else {
		c.fleet.gate.SetSilent(key, fault.Silent.Has(err))
	}
	return c.report(ctx, err)
}

// failure is an error as callers see it. It wraps no error of a library, whose text might hold the password.
type failure struct {
	text  string
	kind  fault.Kind
	cause error // that of the caller's context, if it ended
}

func (f *failure) Error() string { return f.text }

func (f *failure) Unwrap() error { return f.cause }

func (f *failure) Is(target error) bool {
	return target == ErrUnsupported && f.kind == fault.Unsupported ||
		target == ErrLogin && f.kind == fault.BadLogin ||
		target == ErrTemporary && (f.kind == fault.Temporary || f.kind == fault.Silent)
}

// report makes a whole sentence of a provider's error, without the wrapping that bmclib adds.
func (c *control) report(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	worded, ok := errors.AsType[*fault.Error](err)
	if !ok {
		worded = &fault.Error{Kind: fault.Temporary, Text: "failed (" + c.login.Quote(err.Error()) + "); try again"}
	}
	return &failure{c.subject() + " " + worded.Text, worded.Kind, ctx.Err()}
}

func (c *control) subject() string {
	switch {
	case c.url.HasLogin():
		return "the BMC at " + c.url.Address()
	case c.url.Scheme == bmcurl.Exec:
		return "the hook " + c.url.Hook
	case c.url.Host != "":
		return "Wake-on-LAN to " + c.url.Address()
	}
	return "Wake-on-LAN"
}
