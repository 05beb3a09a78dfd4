package bmc

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestWakeOnLANOnlySwitchesOn(t *testing.T) {
	sleeper, err := net.ListenPacket("udp", "127.0.0.1:0")
	Must(t, err)
	defer sleeper.Close()
	fleet, target := New(Config{}), machine("wol://"+sleeper.LocalAddr().String())
	target.MACs = append(target.MACs, otherMAC)

	power(t, fleet, target, api.PowerUnknown)
	for _, change := range []api.PowerChange{api.SwitchOff, api.SoftOff, api.Cycle} {
		fails(t, errorOf(fleet.SetPower(t.Context(), target, change)), ErrUnsupported, "Wake-on-LAN to 127.0.0.1:", "only switch a machine on")
	}
	setPower(t, fleet, target, api.SwitchOn, api.PowerUnknown)
	Must(t, sleeper.SetDeadline(time.Now().Add(10*time.Second)))
	for _, mac := range target.MACs {
		packet := make([]byte, 200)
		n, _, err := sleeper.ReadFrom(packet)
		Must(t, err)
		Equal(t, "the packet", string(packet[:n]), "\xff\xff\xff\xff\xff\xff"+strings.Repeat(string(mac[:]), 16))
	}
}
