package network

import (
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestWhichPortsAskForAnAddress(t *testing.T) {
	ports := []api.NIC{{Name: "a", MAC: api.MAC{0x52, 0x54, 0, 0xaa, 0, 1}}, {Name: "b", MAC: api.MAC{0x52, 0x54, 0, 0xaa, 0, 2}}}
	for _, c := range []struct {
		bootPort string
		settled  bool
		want     string
	}{
		{"01-52-54-00-AA-00-02", false, "b"},
		{"01-52-54-00-aa-00-02", true, "b"},
		{"", false, "ab"},
		{"01-52-54-00-aa-00-03", false, ""},
		{"01-52-54-00-aa-00-03", true, "ab"},
	} {
		got := ""
		for _, port := range forDHCP(ports, c.bootPort, c.settled) {
			got += port.Name
		}
		Equal(t, c.bootPort, got, c.want)
	}
}
