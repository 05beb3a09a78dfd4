package server

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/redfishsim"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const bmcPassword = "bmc-marker"

// startRedfish returns the start of a bmc field, for a BMC whose host has the given MAC.
func startRedfish(t *testing.T, mac string) (string, *redfishsim.Simulator) {
	own, err := api.ParseMAC(mac)
	Must(t, err)
	simulator := redfishsim.New(redfishsim.Config{Username: "admin", Password: bmcPassword, Systems: []redfishsim.System{{MACs: []api.MAC{own}}}})
	server := httptest.NewUnstartedServer(simulator)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return "bmc: {url: 'redfish://" + server.Listener.Addr().String() + "', username: admin", simulator
}

func TestAPasswordAndAPinAreKeptAndThePasswordIsNeverShown(t *testing.T) {
	bmc, _ := startRedfish(t, mac1)
	d := startInstaller(t, imageProfile+node(1, bmc+`, password: "`+bmcPassword+`\n"}`)+node(2, ""))
	replies := d.order("power/on").is(t, 502, "sha256:", "firesteel bmc trust").body
	replies += d.api("POST", "/api/v1/commands/trust", "selector: rack").is(t, 200, `"updated"`, `"skipped"`).body
	Equal(t, "an apply without either", d.mustApply(node(1, bmc+"}")).Changes[0].Outcome, api.Unchanged)
	replies += d.api("POST", "/api/v1/apply?dryRun=true", node(1, bmc+", password: other-"+bmcPassword+"}")).is(t, 200, "new value").body
	d.stop()
	logged := d.log.String()
	d = start(t, d.config)
	d.order("power/on").is(t, 200, `"state":"on"`)
	d.api("GET", "/api/v1/machines/node1/power", "").is(t, 200, `"state":"on"`)
	d.order("provision?confirm=true").is(t, 200)

	d.mustApply(node(1, bmc+", fingerprint: "+strings.Repeat("AB:", 31)+"AB}"))
	d.order("trust").is(t, 200, `"failed"`, "--replace")
	d.order("trust?replace=true").is(t, 200, `"updated"`)
	for _, path := range []string{"machines", "events", "machines/node1/explain", "backup"} {
		replies += d.api("GET", "/api/v1/"+path, "").is(t, 200).body
	}
	d.stop()
	Lacks(t, replies+logged+d.log.String()+readFile(t, d.data.path(inventoryFile))+readFile(t, d.data.path(eventsFile)), bmcPassword)
	Must(t, os.Remove(d.data.path(keyFile)))
	_, err := Open(t.Context(), d.config)
	Fails(t, err, "BMC passwords cannot be read without it")
}

func TestAPasswordFromASecretIsCheckedWhenEitherChanges(t *testing.T) {
	bmc, _ := startRedfish(t, mac1)
	secret := func(password string) string {
		return "---\nkind: Secret\nname: s\ndata: {password: " + password + "}\n"
	}
	d := startInstaller(t, imageProfile+secret(`"`+bmcPassword+`\n"`)+node(1, bmc+", insecure: true, passwordFrom: s}")+
		node(2, "bmc: {url: 'ipmi://127.0.0.1:1', passwordFrom: s}"))
	d.order("power/cycle").is(t, 200, `"state":"on"`)
	d.api("DELETE", "/api/v1/secrets/s", "").is(t, 409, "node1")
	_, err := d.apply(secret(strings.Repeat("x", 24)))
	Fails(t, err, `"node2"`, "at most 20")
	_, err = d.apply(node(3, "bmc: {url: 'ipmi://127.0.0.1:2', passwordFrom: s/pasword}"))
	Fails(t, err, "rack.yaml:7", `did you mean "password"`)
}

func TestTwoMachinesShareABMCOnlyByPortOrSystem(t *testing.T) {
	d := startInstaller(t, imageProfile)
	const system = "/redfish/v1/Systems/"
	for pair, shared := range map[[2]string]bool{
		{"ipmi://192.0.2.50", "IPMI://192.0.2.50:623"}: true, {"ipmi://[2001:db8::50]", "redfish://[2001:DB8:0::50]"}: true,
		{"redfish://b.test" + system + "1", "redfish://B.test"}: true, {"redfish://b.test", "redfish://b.test" + system + "1"}: true,
		{"redfish://b.test" + system + "1", "redfish://b.test" + system + "10"}: false, {"ipmi://192.0.2.5", "ipmi://192.0.2.50"}: false,
		{"ipmi://192.0.2.50", "ipmi://192.0.2.50:6230"}: false, {"exec://pdu", "exec://pdu"}: false,
	} {
		_, err := d.apply(node(1, "bmc: {url: '"+pair[0]+"'}") + node(2, "bmc: {url: '"+pair[1]+"'}"))
		Equal(t, fmt.Sprint(pair, " clash"), err != nil && strings.Contains(err.Error(), `already belongs to machine "node1"`), shared)
	}
}

func TestTheBMCOfAnotherMachineIsNotUsed(t *testing.T) {
	bmc, simulator := startRedfish(t, strangerMAC)
	d := startInstaller(t, imageProfile+node(1, bmc+", insecure: true, password: "+bmcPassword+"}"))
	d.order("provision?confirm=true").is(t, 200)
	Contains(t, d.await(idle).Reason, strangerMAC, mac1)
	for _, request := range simulator.Requests() {
		Equal(t, "the method for "+request.Path, request.Method, "GET")
	}
}

func TestNoPowerIsCutForABootThatCannotSucceed(t *testing.T) {
	bmc, simulator := startRedfish(t, mac1)
	d := startInstaller(t, imageProfile+node(1, bmc+", insecure: true, password: "+bmcPassword+"}"))
	Must(t, os.Remove(filepath.Join(d.site.Assets, "system.raw")))
	d.order("provision?confirm=true").is(t, 409, "install.image", "system.raw")
	Must(t, os.RemoveAll(filepath.Join(d.site.Assets, "agent")))
	d.order("inspect").is(t, 409, "make agent-image ARCH=amd64")
	Equal(t, "requests", len(simulator.Requests()), 0)
}

func TestAProfileInRAMIsOnlyRestarted(t *testing.T) {
	d := startRack(t)
	calls := filepath.Join(t.TempDir(), "calls")
	hook := filepath.Join(d.data.path(hooksFolder), "pdu")
	WriteFile(t, hook, "#!/bin/sh\n[ $FIRESTEEL_VERB = status ] || echo $FIRESTEEL_MACHINE $FIRESTEEL_MAC $FIRESTEEL_VERB >>"+calls+"\n")
	Must(t, os.Chmod(hook, 0o755))
	d.mustApply(rack + "bmc: {url: 'exec://pdu?boot=true'}")
	d.order("provision").is(t, 200, `"phase":"available"`)
	d.explainAfter("node1", 4)
	status := d.machine("node1").Status
	Equal(t, "its status", fmt.Sprint(status.Attempt, " ", status.Pending), "<nil> reboot")
	Equal(t, "the calls", strings.ReplaceAll(readFile(t, calls), "node1 "+mac1+" ", ""), "off\nboot-network\non\n")
	d.boot("/ipxe?mac="+mac1, asIPXE).is(t, 200, "/assets/vmlinuz")
	Equal(t, "its warning", d.await(idle).Warning, "")

	d.order("release").is(t, 200, `"phase":"releasing"`)
	Equal(t, "released", d.await(idle).Released, true)
	d.goesToDisk(mac1)
	d.order("accept").is(t, 200)
	d.boot("/ipxe?mac="+mac1).is(t, 200, "/assets/vmlinuz")
}

func TestAMachineIsWokenAndTheRestIsLeftToAPerson(t *testing.T) {
	port, err := net.ListenPacket("udp", "127.0.0.1:0")
	Must(t, err)
	defer port.Close()
	d := startInstaller(t, imageProfile+node(1, "bmc: {url: 'wol://"+port.LocalAddr().String()+"'}"))
	d.order("provision?confirm=true").is(t, 200, "restart it if it is on")
	Must(t, port.SetDeadline(time.Now().Add(time.Minute)))
	packet := make([]byte, 200)
	n, _, err := port.ReadFrom(packet)
	Must(t, err)
	Equal(t, "the packet", string(packet[:n]), strings.Repeat("\xff", 6)+strings.Repeat("\x52\x54\x00\xaa\x00\x01", 16))
	status := d.await(func(s *api.MachineStatus) bool { return s.Attempt.Stage == api.StageWaiting })
	Equal(t, "no deadline yet", status.Attempt.Deadline.IsZero(), true)
	d.order("power/off").is(t, 409, "Wake-on-LAN")
	_, err = d.client.Console(t.Context(), "node1")
	Fails(t, err, "ipmi://")
}
