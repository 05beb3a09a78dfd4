package server

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/rpcpb"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/serverpb"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/storagepb"
)

// startBeside starts a daemon with a folder whose default group installs.
func startBeside(t *testing.T, more map[string]string, configure ...func(*Config)) *daemon {
	files := oneGroup(more)
	files["profiles/p.json"] = `{"id": "p", "boot": {"kernel": "/assets/installer", "args": ["u=http://s/ignition?mac=${mac}"]}, "ignition_id": "t", "generic_id": "t"}`
	files["assets/installer"] = "theirs"
	return startInstaller(t, imageProfile, append(configure, func(c *Config) { c.Matchbox.DataPath = writeFolder(t, files) })...)
}

func TestAMachineOfOursWinsOverTheFolder(t *testing.T) {
	d := startBeside(t, nil)
	const bare = "kind: Machine\nname: node1\nmacs: [52:54:00:aa:00:02, " + mac1 + "]\n"
	fromFolder := func(step string, want bool) {
		t.Helper()
		for _, query := range []string{"mac=52-54-00-aa-00-01&arch=i386", "MAC=5254.00aa.0001", "mac=02:00:00:00:00:09&Mac=525400AA0001"} {
			for _, route := range []string{"/ipxe", "/grub", "/ignition", "/generic", "/metadata"} {
				got := d.boot(route + "?" + query)
				served := got.status == 200 && !strings.Contains(got.body, "local disk")
				Equal(t, fmt.Sprintf("%s, %s?%s comes from the folder", step, route, query), served, want)
			}
		}
	}
	fromFolder("unknown", true)
	const warning = `gets the Matchbox group "all"`
	Contains(t, fmt.Sprint(d.mustApply(bare).Warnings), warning)
	fromFolder("without a profile", true)
	d.mustApply(bare + "protected: true")
	fromFolder("protected", false)
	d.goesToDisk(mac1)
	for _, path := range []string{"/grub", "/ipxe?uuid=u", "/ignition?uuid=u"} { // from the address that it was seen at
		d.boot(path).is(t, 404, "wins over the Matchbox folder")
	}
	d.mustApply(bare + "profile: system")
	fromFolder("with a profile", false)
	d.mustApply(bare)
	for _, verb := range []string{"adopt", "release"} {
		d.order(verb).is(t, 200)
		fromFolder("after "+verb, false)
	}
	d.order("accept?dryRun=true").is(t, 200, "gets the Matchbox group")
	d.order("accept").is(t, 200, "gets the Matchbox group")
	fromFolder("accepted", true)
	Must(t, os.Remove(filepath.Join(d.config.Matchbox.DataPath, "groups/all.json")))
	d.goesToDisk(mac1)
	WriteFile(t, filepath.Join(d.config.Matchbox.DataPath, "groups/second.json"), `{"profile": "p", "selector": {"mac": "`+mac1+`"}}`)
	Equal(t, "the group that takes its second port", d.explainAfter("node1", 0).Matchbox.Group, "second")
	d.stop()
	Contains(t, d.log.String(), "level=WARN msg=\"a Matchbox group is served at every network boot")
}

func TestAMachineThatIsOnlyDiscoveredMeetsNoGroup(t *testing.T) {
	d := startBeside(t, map[string]string{"groups/a.json": `{"profile": "p", "selector": {"mac": "` + mac1 + `"}}`}, func(c *Config) { c.Discover = true })
	d.send("POST", d.netboot(strangerMAC)+"/start", "{}").is(t, 200)
	d.boot("/ipxe?mac="+strangerMAC, asIPXE).is(t, 404, "unknown machines get nothing to boot")
	d.boot("/ipxe?mac="+mac1, asIPXE).is(t, 200, "/assets/installer")
	Equal(t, "the machines", d.names(""), "discovered-525400aa0007")
}

func TestAProfileOfOursMayUseTheFoldersAssetsThoughTheyComeLate(t *testing.T) {
	d := startInstaller(t, imageProfile+node(1, ""), func(c *Config) { c.Matchbox.DataPath = t.TempDir() })
	d.boot("/assets/late.raw").is(t, 404, "no such file among the assets")
	WriteFile(t, filepath.Join(d.config.Matchbox.DataPath, "assets/late.raw"), "abc")
	d.boot("/assets/late.raw").is(t, 200, "abc")
	Equal(t, "warnings", len(d.mustApply(strings.Replace(imageProfile, "system.raw", "late.raw", 1)).Warnings), 0)
	d.order("provision?confirm=true").is(t, 200)
	Contains(t, d.startAgent(d.netboot(mac1)).SHA256, "ba7816bf")
}

func TestAGroupPutByGRPCIsServedBesideTheInventory(t *testing.T) {
	keys := t.TempDir()
	_, err := MakeMatchboxCertificates(keys, []string{"127.0.0.1"}, time.Hour)
	Must(t, err)
	d := startBeside(t, nil, func(c *Config) {
		c.Matchbox = MatchboxConfig{RPCAddress: "127.0.0.1:0", CertFile: keys + "/server.crt", KeyFile: keys + "/server.key", CAFile: keys + "/ca.crt"}
	})
	identity, err := tls.LoadX509KeyPair(keys+"/client.crt", keys+"/client.key")
	Must(t, err)
	trust := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{identity}}
	trust.RootCAs.AppendCertsFromPEM([]byte(readFile(t, keys+"/ca.crt")))
	conn, err := grpc.NewClient(regexp.MustCompile(`rpc=(\S+)`).FindStringSubmatch(d.log.String())[1], grpc.WithTransportCredentials(credentials.NewTLS(trust)))
	Must(t, err)
	defer conn.Close()
	group := &storagepb.Group{Id: "new", Profile: "p", Selector: map[string]string{"mac": "52-54-00-AA-00-01"}, Metadata: []byte(`{"name": "put"}`)}
	_, err = rpcpb.NewGroupsClient(conn).GroupPut(t.Context(), &serverpb.GroupPutRequest{Group: group})
	Must(t, err)
	d.boot("/metadata?mac="+mac1).is(t, 200, "NAME=put\n")
}

func TestExplainNamesTheWinningGroupAndWhyTheOthersLost(t *testing.T) {
	group := func(selector string) string { return `{"profile": "p", "selector": {` + selector + `}}` }
	d := startBeside(t, map[string]string{
		"groups/by-mac.json": group(`"mac": "52-54-00-AA-00-01"`), "groups/by-uuid.json": group(`"uuid": "u1"`), "groups/copy.json": group(`"uuid": "u1"`),
		"groups/installed.json": group(`"mac": "` + mac1 + `", "os": "installed"`),
		"groups/slip.json":      "{\n\"profile\": \"p\",\n}", "profiles/no-id.json": "{}",
	})
	Equal(t, "by its MAC alone", d.explainAfter(mac1, 0).Matchbox.Group, "by-mac")
	d.boot("/ipxe?uuid=u1&mac=52-54-00-aa-00-01", asIPXE).is(t, 200)
	d.boot("/assets/installer", asIPXE).is(t, 200, "theirs")
	d.boot("/ignition?uuid=u1", asIgnition).is(t, 200)
	d.explainAfter(mac1, 3)
	d.stop()
	d = start(t, d.config)
	explanation := d.explainAfter(mac1, 0)
	Equal(t, "its boot, after a restart", steps(explanation.LastBoot), "complete: script kernel config")
	Equal(t, "what it gets", fmt.Sprintln(explanation.Action, explanation.Matchbox.Group, explanation.Profile, explanation.Problems), "live by-uuid p []\n")
	Contains(t, fmt.Sprint(explanation.Matchbox.Losers), "{by-mac it matches too, with as many entries, and {mac="+mac1+"} sorts before",
		"{copy it has the same selector", "{all it matches too, with 0", "{installed it wants os=installed, and the request has no os}")
	Contains(t, fmt.Sprint(explanation.Matchbox.Broken), "groups/slip.json: line 3: not JSON", "profiles/no-id.json: a profile needs an id")
	d.api("GET", "/api/v1/machines/"+mac1+"/render/ipxe", "").is(t, 200, "kernel /assets/installer")

	Must(t, os.Remove(filepath.Join(d.config.Matchbox.DataPath, "assets/installer")))
	Must(t, os.Remove(filepath.Join(d.config.Matchbox.DataPath, "ignition/t")))
	d.boot("/ipxe?uuid=u1&mac="+mac1, asIPXE).is(t, 200)
	d.boot("/assets/installer", asIPXE).is(t, 404)
	explanation = d.explainAfter(mac1, 5)
	Contains(t, fmt.Sprint(explanation.Problems), `no file "installer", in `, "ignition/t: no such file")
	Equal(t, "its state", explanation.LastBoot.State, api.BootStopped)
	d.writeAsset("installer", "ours")
	d.boot("/assets/installer").is(t, 200, "ours")
	d.stop()
	Contains(t, d.log.String(), "skipping a Matchbox group", "slip.json")
}
