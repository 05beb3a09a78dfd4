package redfishsim

import (
	"cmp"
	"net/http"
	"strconv"
	"time"
)

// Paths under a system's.
const (
	resetPath    = "/Actions/ComputerSystem.Reset"
	portsPath    = "/EthernetInterfaces"
	settingsPath = "/Settings"
)

type system struct {
	System
	boot             override // what the next start uses
	version          int      // for the ETag
	started, stopped time.Time
}

func newSystem(described System, place int) *system {
	described.ID = cmp.Or(described.ID, strconv.Itoa(place+1))
	if described.Host == nil {
		described.Host = new(plainHost)
	}
	return &system{System: described, boot: override{"Disabled", "None", cmp.Or(described.Mode, "UEFI")}, version: 1700000000}
}

func (y *system) path() string { return systemsPath + "/" + y.ID }

type plainHost struct{ on bool }

func (h *plainHost) On() bool     { return h.on }
func (h *plainHost) PowerOn(Boot) { h.on = true }
func (h *plainHost) PowerOff()    { h.on = false }
func (h *plainHost) Shutdown()    { h.on = false }

func (s *Simulator) listSystems(*http.Request) reply {
	var ids []string
	for _, y := range s.systems {
		ids = append(ids, y.ID)
	}
	return collection(systemsPath, "ComputerSystem", ids)
}

func (s *Simulator) getSystem(y *system, _ *http.Request) reply {
	body := object{
		"@odata.id": y.path(), "@odata.type": "#ComputerSystem.v1_5_0.ComputerSystem",
		"Id": y.ID, "Name": "Simulated system", "SystemType": "Physical",
		"PowerState":         s.powerState(y),
		"Boot":               y.boot.describe(),
		"ProcessorSummary":   object{"Count": 1},
		"Status":             object{"State": "Enabled", "Health": "OK"},
		"EthernetInterfaces": link(y.path() + portsPath),
		"Actions": object{"#ComputerSystem.Reset": object{
			"target": y.path() + resetPath, "ResetType@Redfish.AllowableValues": s.resetTypes(),
		}},
	}
	if s.has(BootInSettingsObject) {
		body["Boot"] = override{"Disabled", "None", y.boot.Mode}.describe() // what is pending shows only there
		body["@Redfish.Settings"] = object{"SettingsObject": link(y.path() + settingsPath)}
	}
	if s.has(TextForNumber) {
		body["ProcessorSummary"] = object{"Count": "N/A"}
	}
	if s.has(ArrayForObject) {
		body["Status"] = []object{{"State": "Enabled"}}
	}
	return s.tagged(y, body)
}

func listPorts(y *system, _ *http.Request) reply {
	var ids []string
	for i := range y.MACs {
		ids = append(ids, strconv.Itoa(i+1))
	}
	return collection(y.path()+portsPath, "EthernetInterface", ids)
}

func getPort(y *system, r *http.Request) reply {
	number, err := strconv.Atoi(r.PathValue("port"))
	if err != nil || number < 1 || number > len(y.MACs) {
		return notFound(r)
	}
	return ok(object{
		"@odata.id": r.URL.Path, "@odata.type": "#EthernetInterface.v1_4_0.EthernetInterface",
		"Id": strconv.Itoa(number), "Name": "Onboard port", "MACAddress": y.MACs[number-1],
	})
}
