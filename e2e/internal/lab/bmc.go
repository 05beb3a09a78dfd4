//go:build linux

package lab

import "fmt"

// The account on every BMC of the lab.
const (
	BMCUser     = "operator"
	BMCPassword = "lab-bmc-password"
)

// newBMCHost plugs a host into the switch, at an address above those that the site's DHCP server gives.
func (l *Lab) newBMCHost() (host *Host, address string, err error) {
	if host, err = l.NewHost(); err != nil {
		return nil, "", err
	}
	address = fmt.Sprint("192.0.2.", 200+l.bmcs.Add(1))
	return host, address, l.Plug(host, "eth0", address+"/24")
}
