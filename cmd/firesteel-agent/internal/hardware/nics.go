package hardware

import (
	"os"
	"path/filepath"

	"github.com/firesteel/firesteel/api"
)

// Ports lists the Ethernet ports that have hardware behind them, those on USB too.
func (r Root) Ports() []api.NIC {
	var ports []api.NIC
	for _, folder := range r.glob("sys/class/net/*") {
		mac, err := api.ParseMAC(read(folder, "address"))
		if err != nil || mac == (api.MAC{}) || read(folder, "type") != "1" || !exists(filepath.Join(folder, "device")) {
			continue
		}
		port := api.NIC{Name: filepath.Base(folder), MAC: mac, Link: read(folder, "carrier") == "1", SpeedMbps: int(readNumber(folder, "speed"))}
		if driver, err := os.Readlink(filepath.Join(folder, "device/driver")); err == nil {
			port.Driver = filepath.Base(driver)
		}
		ports = append(ports, port)
	}
	return ports
}

// nics are the ports whose MAC tells one machine from another. A BMC's USB port has the same in every machine
// of a model, and an SR-IOV function or a card with no address of its own gets a new one at each boot.
func (r Root) nics() []api.NIC {
	const randomAddress = "1"
	var nics []api.NIC
	for _, port := range r.Ports() {
		folder := r.path("sys/class/net/" + port.Name)
		if r.onUSB(folder) || exists(filepath.Join(folder, "device/physfn")) || read(folder, "addr_assign_type") == randomAddress {
			continue
		}
		// A bond gives all its ports one address.
		if own, err := api.ParseMAC(read(folder, "bonding_slave/perm_hwaddr")); err == nil {
			port.MAC = own
		}
		nics = append(nics, port)
	}
	return nics
}
