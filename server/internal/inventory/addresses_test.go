package inventory

import (
	"net/netip"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestAStaticAddressInADHCPRangeIsWarnedOf(t *testing.T) {
	f := newFixture(t)
	f.config.InRange = netip.MustParsePrefix("192.0.2.128/25").Contains
	result := f.mustApply(machine("node1", 1, `address: 192.0.2.200
network:
  addresses: [192.0.2.7/24, 192.0.2.200/24, 192.0.2.201/24, "{{ .Vars.ip }}/24", "2001:db8::7/64"]
  ports: [{mac: "02:00:00:00:00:09", addresses: [192.0.2.202/24]}]
  bonds: [{addresses: [192.0.2.203/24]}]
  vlans: [{id: 10, addresses: [192.0.2.204/24]}]`))
	fields := ""
	for _, warning := range result.Warnings {
		fields += warning.Field + " "
		Contains(t, warning.Message, "is in a DHCP range")
	}
	Equal(t, "the fields", fields, "network.addresses[2] network.ports[0].addresses[0] network.bonds[0].addresses[0] network.vlans[0].addresses[0] ")
}
