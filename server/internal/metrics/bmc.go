package metrics

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/internal/bmcurl"
	"github.com/firesteel/firesteel/server/internal/driver"
)

const (
	callPower       = "get_power"
	callSetPower    = "set_power"
	callSetBoot     = "set_boot"
	callFingerprint = "fingerprint"
	callConsole     = "console"

	outcomeRefused  = "refused"
	outcomeBadLogin = "bad_login"
)

type callKey struct {
	protocol  bmcurl.Scheme
	operation string
}

// possibleCalls is what each protocol can do. The rest is refused before it reaches a BMC.
var possibleCalls = map[bmcurl.Scheme][]string{
	bmcurl.IPMI:      {callPower, callSetPower, callSetBoot, callConsole},
	bmcurl.Redfish:   {callPower, callSetPower, callSetBoot, callFingerprint},
	bmcurl.Exec:      {callPower, callSetPower, callSetBoot},
	bmcurl.WakeOnLAN: {callSetPower},
}

func (m *Metrics) addCalls() {
	calls := family{
		m.counter("bmc_calls_total", "Calls to BMCs and hooks, with the reads of power in the background.", "protocol", "operation", "outcome"),
		m.histogram("bmc_call_duration_seconds", "How long a call took, with its wait for a turn and for the change to show.", []float64{.1, .5, 1, 2, 5, 15, 60, 180}, "protocol", "operation"),
		[]string{outcomeOK, outcomeFailed, outcomeRefused, outcomeBadLogin, outcomeCancelled},
	}
	m.calls = map[callKey]operation{}
	for protocol, operations := range possibleCalls {
		for _, name := range operations {
			m.calls[callKey{protocol, name}] = calls.member(string(protocol), name)
		}
	}
}

// BMCs counts the calls that pass through it.
func (m *Metrics) BMCs(inner driver.BMCs) driver.BMCs { return bmcs{m, inner} }

type bmcs struct {
	metrics *Metrics
	inner   driver.BMCs
}

// count is deferred at the start of a call.
func (b bmcs) count(ctx context.Context, name string, target bmc.Target, started time.Time, err *error) {
	address, _ := bmcurl.Parse(target.BMC.URL) // one that is not valid has no protocol
	if address.IsRedfish() {
		address.Scheme = bmcurl.Redfish
	}
	if call, ok := b.metrics.calls[callKey{address.Scheme, name}]; ok && !errors.Is(*err, bmc.ErrUnsupported) {
		call.ended(callOutcome(ctx, *err), time.Since(started).Seconds())
	}
}

func callOutcome(ctx context.Context, err error) string {
	switch {
	case err == nil:
		return outcomeOK
	case errors.Is(err, bmc.ErrLogin):
		return outcomeBadLogin
	case errors.Is(ctx.Err(), context.Canceled):
		return outcomeCancelled
	case errors.Is(err, bmc.ErrTemporary):
		return outcomeFailed
	}
	return outcomeRefused
}

func (b bmcs) Power(ctx context.Context, target bmc.Target) (_ api.PowerState, err error) {
	defer b.count(ctx, callPower, target, time.Now(), &err)
	return b.inner.Power(ctx, target)
}

func (b bmcs) SetPower(ctx context.Context, target bmc.Target, change api.PowerChange) (_ api.PowerState, err error) {
	defer b.count(ctx, callSetPower, target, time.Now(), &err)
	return b.inner.SetPower(ctx, target, change)
}

func (b bmcs) SetNextBoot(ctx context.Context, target bmc.Target, device bmc.Device) (err error) {
	defer b.count(ctx, callSetBoot, target, time.Now(), &err)
	return b.inner.SetNextBoot(ctx, target, device)
}

func (b bmcs) Fingerprint(ctx context.Context, target bmc.Target) (_ api.Fingerprint, err error) {
	defer b.count(ctx, callFingerprint, target, time.Now(), &err)
	return b.inner.Fingerprint(ctx, target)
}

func (b bmcs) Console(ctx context.Context, target bmc.Target) (_ io.ReadWriteCloser, err error) {
	defer b.count(ctx, callConsole, target, time.Now(), &err)
	return b.inner.Console(ctx, target)
}
