package ipmi

import (
	"context"

	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/provider"
)

// PowerStateGet reads the chassis' status.
func (p *Provider) PowerStateGet(ctx context.Context) (string, error) {
	status, err := p.client.GetChassisStatus(ctx)
	switch {
	case err != nil:
		return "", p.explain("the power state", err)
	case status.PowerIsOn:
		return provider.On, nil
	}
	return provider.Off, nil
}

var controls = map[string]chassis.ChassisControl{
	provider.On:   chassis.ChassisControlPowerUp,
	provider.Off:  chassis.ChassisControlPowerDown,
	provider.Soft: chassis.ChassisControlSoftShutdown,
}

// PowerSet sends one chassis control.
func (p *Provider) PowerSet(ctx context.Context, state string) (bool, error) {
	if _, err := p.client.ChassisControl(ctx, controls[state]); err != nil {
		return false, p.explain("power "+state, err)
	}
	return true, nil
}

// The boot options of IPMI 2.0, table 28-14.
const (
	optionValidBitClearing = 3
	keepPastTimeout        = 0x08

	optionBootFlags = 5
	flagValid       = 0x80
	flagEFI         = 0x20
	deviceMask      = 0x3c
)

var devices = map[string]byte{provider.Network: 0x04, provider.Disk: 0x08}

// BootDeviceSet chooses the device of the next boot only, and reads that back.
func (p *Provider) BootDeviceSet(ctx context.Context, device string, _, efi bool) (bool, error) {
	const what = "the choice of boot device"
	// Without this a BMC forgets the choice after 60 s. One that lacks the option has no such timer to stop.
	if err := p.setBootOption(ctx, optionValidBitClearing, keepPastTimeout); err != nil {
		if _, answered := completionCode(err); !answered {
			return false, p.explain(what, err)
		}
	}
	flags := byte(flagValid)
	if efi {
		flags |= flagEFI
	}
	if err := p.setBootOption(ctx, optionBootFlags, flags, devices[device], 0, 0, 0); err != nil {
		return false, p.explain(what, err)
	}

	get := types.CommandGetSystemBootOptions
	reply, err := p.client.RawCommand(ctx, get.NetFn, get.ID, []byte{optionBootFlags, 0, 0}, get.Name)
	if err != nil {
		return false, p.explain("reading back the boot device", err)
	}
	// The reply is a version, the option's number, the flags and the device. OpenIPMI gives no flags, so only the device is compared.
	if len(reply.Response) < 4 || reply.Response[3]&deviceMask != devices[device] {
		return false, fault.Temporary.Errorf("accepted a boot from %s, but does not show it when asked; try again, and restart the BMC if this lasts", device)
	}
	return true, nil
}

func (p *Provider) setBootOption(ctx context.Context, optionAndValue ...byte) error {
	set := types.CommandSetSystemBootOptions
	_, err := p.client.RawCommand(ctx, set.NetFn, set.ID, optionAndValue, set.Name)
	return err
}
