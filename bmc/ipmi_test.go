package bmc

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	ipmibmc "github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestIPMITriesTheBetterCipherSuiteFirst(t *testing.T) {
	for _, c := range []struct {
		has             []types.CipherSuiteID
		pinned          int
		offers, refusal string
	}{
		{has: []types.CipherSuiteID{3, 17}, offers: "SHA-256"},
		{has: []types.CipherSuiteID{17}, offers: "SHA-256"},
		{has: []types.CipherSuiteID{3}, offers: "SHA-256, SHA-1"},
		{has: []types.CipherSuiteID{3, 17}, pinned: 3, offers: "SHA-1"},
		{has: []types.CipherSuiteID{3}, pinned: 17, offers: "SHA-256", refusal: "refuses cipher suite 17"},
		{has: []types.CipherSuiteID{1}, offers: "SHA-256, SHA-1", refusal: "refuses both"},
	} {
		t.Run(fmt.Sprintf("%d %d", c.has, c.pinned), func(t *testing.T) {
			b := (&packetBMC{suites: c.has}).start(t)
			b.target.BMC.CipherSuite = c.pinned
			if _, err := New(Config{}).Power(t.Context(), b.target); c.refusal == "" {
				Must(t, err)
			} else {
				fails(t, err, nil, c.refusal, "bmc.cipherSuite")
			}
			Equal(t, "offers", b.offers.String(), c.offers)
			b.awaitNoSession(t)
		})
	}
}

func TestIPMINeverSendsACycleOrANeedlessChange(t *testing.T) {
	b, fleet := new(packetBMC).start(t), New(Config{})
	setPower(t, fleet, b.target, api.SwitchOff, api.PowerOff)
	setPower(t, fleet, b.target, api.Cycle, api.PowerOn)
	setPower(t, fleet, b.target, api.SwitchOn, api.PowerOn)
	setPower(t, fleet, b.target, api.Cycle, api.PowerOn)
	Equal(t, "chassis controls", b.changes.String(), "01, 00, 01")
	b.awaitNoSession(t)
}

func TestIPMIOffSucceedsWhenTheMachineGotThereFirst(t *testing.T) {
	var off atomic.Bool
	b := (&packetBMC{override: func(command types.Command, _ []byte) ([]byte, types.CompletionCode, bool) {
		if command == types.CommandChassisControl {
			off.Store(true)
			return nil, types.CodeNotSupported, true
		}
		return []byte{1, 0, 0}, types.CodeOK, command == types.CommandGetChassisStatus && !off.Load()
	}}).start(t)
	setPower(t, New(Config{}), b.target, api.SwitchOff, api.PowerOff)
	Equal(t, "chassis controls", b.changes.String(), "00")
}

func TestIPMIBootFlags(t *testing.T) {
	for _, c := range []struct {
		firmware api.Firmware
		device   Device
		flags    string
	}{
		{"", Network, "a0 04"}, {api.UEFI, Network, "a0 04"}, {api.UEFIARM64, Disk, "a0 08"}, {api.BIOS, Network, "80 04"}, {api.BIOS, Disk, "80 08"},
	} {
		b := new(packetBMC).start(t)
		b.target.Firmware = c.firmware
		Must(t, New(Config{}).SetNextBoot(t.Context(), b.target, c.device))
		Equal(t, fmt.Sprint("boot options for ", c), b.changes.String(), "03 08, 05 "+c.flags+" 00 00 00")
	}
}

func TestIPMIWordsRefusals(t *testing.T) {
	for want, c := range map[string]struct {
		command types.Command
		code    types.CompletionCode
		class   error
	}{
		"does not show it":     {types.CommandSetSystemBootOptions, types.CodeOK, ErrTemporary},
		"cannot serve":         {types.CommandSetSystemBootOptions, types.CodeNodeBusy, ErrTemporary},
		"a higher role":        {types.CommandSetSystemBootOptions, types.CodeInsufficientPrivilege, nil},
		"refused the choice":   {types.CommandSetSystemBootOptions, types.CodeInvalidCommand, nil},
		"Administrator role":   {types.CommandSetSessionPrivilegeLevel, types.CodeSetSessionPrivilegeLevelExceedsLimit, nil},
		"cannot serve a login": {types.CommandGetChannelAuthCapabilities, types.CodeCannotProvideResponseBMCInitialize, ErrTemporary},
	} {
		t.Run(want, func(t *testing.T) {
			refuse := refusing(c.command, c.code)
			b := (&packetBMC{override: func(command types.Command, data []byte) ([]byte, types.CompletionCode, bool) {
				if command == types.CommandGetSystemBootOptions {
					return []byte{1, 5, 0, 0, 0, 0, 0}, types.CodeOK, true
				}
				return refuse(command, data)
			}}).start(t)
			fails(t, New(Config{}).SetNextBoot(t.Context(), b.target, Network), c.class, b.LocalAddr().String(), want)
			b.awaitNoSession(t)
		})
	}
}

func TestIPMIWorksWithAnOperatorsAccount(t *testing.T) {
	b := (&packetBMC{role: ipmibmc.PrivilegeLevelOperator}).start(t)
	setPower(t, New(Config{}), b.target, api.SwitchOn, api.PowerOn)
	b.awaitNoSession(t)
}

func TestIPMITriesAWrongPasswordThreeTimes(t *testing.T) {
	b, fleet := new(packetBMC).start(t), New(Config{})
	wrong := b.target
	wrong.BMC.Password = "mistyped"
	for range 5 {
		fails(t, errorOf(fleet.Power(t.Context(), wrong)), nil, "bmc.password")
	}
	fails(t, errorOf(fleet.Console(t.Context(), wrong)), nil, "not tried again")
	Equal(t, "tries", b.offers.String(), "SHA-256, SHA-256, SHA-256")
	b.awaitNoSession(t)
	power(t, fleet, b.target, api.PowerOff)
}

func TestIPMILogsOutAfterItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	b := (&packetBMC{override: func(command types.Command, _ []byte) ([]byte, types.CompletionCode, bool) {
		if command == types.CommandChassisControl {
			cancel()
		}
		return nil, types.CodeOK, command == types.CommandChassisControl
	}}).start(t)
	fails(t, errorOf(New(Config{}).SetPower(ctx, b.target, api.SwitchOn)), ErrTemporary)
	b.awaitNoSession(t)
}

func TestIPMISurvivesDamagedAndRepeatedReplies(t *testing.T) {
	b := (&packetBMC{mangle: func(datagram []byte) (datagrams [][]byte) {
		const encrypted = 0x80
		if datagram[payloadTypeAt]&encrypted != 0 && datagram[payloadAt-2] == 32 {
			// The payload is an IV and one block, so this byte changes the length of the padding.
			damaged := slices.Clone(datagram)
			damaged[payloadAt+15] ^= 0xf0
			datagrams = append(datagrams, damaged)
		}
		early := append([]byte("\x06\x00\xff\x07\x06\x80"+strings.Repeat("\x00", 8)+"\x03\x00"), "abc"...)
		return append(datagrams, early, datagram[:7], datagram, datagram)
	}}).start(t)
	setPower(t, New(Config{}), b.target, api.Cycle, api.PowerOn)
}
