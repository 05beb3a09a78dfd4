package server

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/publishersim"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/server/internal/boothttp"
	"github.com/firesteel/firesteel/server/internal/control"
	"github.com/firesteel/firesteel/server/internal/decision"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/listing"
	"github.com/firesteel/firesteel/server/internal/netboot"
	"github.com/firesteel/firesteel/server/internal/rest"
	"github.com/firesteel/firesteel/server/internal/webui"
	"github.com/firesteel/firesteel/store"
	"github.com/firesteel/firesteel/tftp"
)

const (
	frozenSecret = "7c1f0e52b9d4"
	frozenFleet  = `
- {kind: Secret, name: s, data: {key: ` + frozenSecret + `}}
- kind: Profile
  name: system
  install: {image: /assets/file, disk: {smallest: true}}
  ignition: '{"ignition": {"version": "3.3.0"}}'
  system: {files: [{path: /etc/key, content: '{{ secret "s" "key" }}'}]}
- {kind: Profile, name: live, boot: {kernel: /assets/file}, cloudInit: {userData: "#cloud-config\n"}, templates: {t: "{{ .Name }}"}}
- {kind: Machine, name: node1, macs: ["52:54:00:aa:00:01"], profile: system, labels: {rack: r1}}
- {kind: Machine, name: node2, macs: ["52:54:00:aa:00:02"], profile: live}
- {kind: Machine, name: node3, macs: ["52:54:00:aa:00:03"], labels: {rack: r2}}
- {kind: Pool, name: pool, profile: system, replicas: 0, selector: rack=r2}
- {kind: Cluster, name: k0s, distribution: k0s, version: v1.34.3+k0s.0, endpoint: 192.0.2.1, preinstalled: true}
- {kind: Cluster, name: kubeadm, distribution: kubeadm, version: v1.34.3, endpoint: 192.0.2.2, preinstalled: true}
`
)

// frozenStore counts each commit, and refuses it.
type frozenStore struct {
	store.Backend
	commits int
}

func (s *frozenStore) Commit(context.Context, uint64, []store.Change) error {
	s.commits++
	return errors.New("the store is frozen")
}

// frozenDaemon is the handlers of a daemon that does not run and stores nothing. So each request meets the same
// fleet, and no BMC or cluster that a request names is ever called. Without a trail, nothing is uploaded or fetched.
type frozenDaemon struct {
	boot, matchbox, page http.Handler
	fleet, trail         frozenStore
	admin, viewer        string // tokens
	cookie, csrf, ticket string
}

func freezeDaemon(f *testing.F) *frozenDaemon {
	folder, mirror := f.TempDir(), httptest.NewServer(http.NotFoundHandler())
	f.Cleanup(mirror.Close)
	WriteTree(f, folder, map[string]string{"fleet.yaml": frozenFleet, "outside": frozenSecret, "data/assets/file": "abc", "data/loaders/ipxe.efi": "abc",
		"data/assets/agent/amd64/vmlinuz": "abc", "data/assets/agent/amd64/initrd.img": "abc", "matchbox/assets/theirs": "abc"})
	WriteTree(f, filepath.Join(folder, "matchbox"), oneGroup(map[string]string{"generic/t": "{{ .request.raw_query }}"}))
	config := testConfig(filepath.Join(folder, "data"))
	config.TFTP, config.API, config.Discover, config.Load = Off, Off, true, []string{filepath.Join(folder, "fleet.yaml")}
	config.Matchbox.DataPath, config.OSMirrors = filepath.Join(folder, "matchbox"), publishersim.New().Mirrors(mirror.URL)
	s, err := Open(f.Context(), config)
	Must(f, err)
	f.Cleanup(s.closers.close)
	_, err = s.control.Do(f.Context(), control.Command{Verb: api.VerbProvision, Targets: api.Targets{Machines: []string{"node1"}}, CommandOptions: api.CommandOptions{Confirm: true}})
	Must(f, err)
	admin, err := s.access.Authenticate(s.data.token)
	Must(f, err)
	viewer, err := s.access.Create(f.Context(), admin, api.TokenRequest{Name: "viewer", Role: api.RoleViewer}, func(api.Token) error { return nil })
	Must(f, err)

	d := &frozenDaemon{fleet: frozenStore{Backend: s.data.store}, trail: frozenStore{Backend: new(unwritten)}, admin: s.data.token, viewer: viewer.Secret}
	s.inventory, err = inventory.Open(inventory.Config{Backend: &d.fleet, Sealer: s.data.sealer, Site: s.site, Observer: observer{s}, Catalogue: s.releases.Catalogue})
	Must(f, err)
	s.audit, err = audit.Open(&d.trail, config.Log)
	Must(f, err)
	s.releases.Inventory = s.inventory
	Must(f, s.prepareDriver(f.Context()))
	s.data.opened[accessFile].Close() // a token is revoked even without a trail
	close(s.stopping)                 // no request waits for events
	d.ticket = decision.Decide(s.inventory.View(), s.discovered, api.MAC{0x52, 0x54, 0, 0xaa, 0, 1}, time.Now()).Ticket

	d.matchbox = s.folder.Handler()
	d.boot = s.fence.Around(boothttp.New(boothttp.Config{
		Inventory: s.inventory, Timeline: s.timeline, Site: s.site, Discovered: s.discovered, Matchbox: s.matchbox, Folder: s.folder, URL: s.bootURL,
		Releases: s.releases, Scripted: func(api.MAC, decision.Decision) {},
		Loaders: &netboot.Handlers{Inventory: s.inventory, Timeline: s.timeline, Loaders: s.site.Loaders, Log: config.Log, Discovered: s.discovered, Matchbox: s.matchbox, URL: s.bootURL},
	}))
	lister := &listing.Lister{Inventory: s.inventory, Discovered: s.discovered, Explainer: s.explainer, Clusters: s.clusters, Driver: s.driver}
	d.page = webui.New(webui.Config{Access: s.access, Lister: lister, Log: config.Log, API: rest.New(rest.Config{
		Inventory: s.inventory, Timeline: s.timeline, Site: s.site, Access: s.access, Audit: s.audit, Stopping: s.stopping, Log: config.Log,
		Explainer: s.explainer, Discovered: s.discovered, Driver: s.driver, Releases: s.releases, DHCP: Off, Control: s.control, Clusters: s.clusters, Lister: lister,
		SetPower: s.setPower, Daemons: s.daemons,
	})})
	const form = "\nContent-Type: application/x-www-form-urlencoded"
	d.cookie, _, _ = strings.Cut(d.serve(f.Context(), d.page, "POST /login"+form, "token="+d.admin).Header().Get("Set-Cookie"), ";")
	d.csrf = regexp.MustCompile(`name="csrf" value="(\w+)"`).FindStringSubmatch(d.serve(f.Context(), d.page, "GET /\nCookie: "+d.cookie, "").Body.String())[1]
	return d
}

var frozenAddress = netip.MustParseAddrPort("127.0.0.1:8080")

// serve takes a request line without its version, and any headers. It returns nil for what net/http would refuse.
func (d *frozenDaemon) serve(ctx context.Context, handler http.Handler, head, body string, more ...string) *httptest.ResponseRecorder {
	line, headers, _ := strings.Cut(head, "\n")
	request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(line + " HTTP/1.1\nHost: localhost\n" + strings.Join(append(more, headers), "\n") + "\n\n")))
	if err != nil {
		return nil
	}
	request.Body, request.ContentLength, request.RemoteAddr = io.NopCloser(strings.NewReader(body)), int64(len(body)), "127.0.0.1:1024"
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, request.WithContext(context.WithValue(ctx, http.LocalAddrContextKey, net.TCPAddrFromAddrPort(frozenAddress))))
	return reply
}

// Who sends a request, and to which port.
const (
	byMachine byte = iota
	byTFTP
	toMatchbox
	byStranger
	byViewer
	byAdmin
	byBrowser // of an admin
	senders
)

func (d *frozenDaemon) send(t *testing.T, sender byte, head, body string) (reply *httptest.ResponseRecorder) {
	switch sender {
	case byTFTP:
		reply = httptest.NewRecorder()
		if file, err := boothttp.OpenByTFTP(d.boot, tftp.Request{Name: head, Client: frozenAddress.Addr(), Local: frozenAddress.Addr()}); err == nil {
			_, err = reply.Body.ReadFrom(file)
			Must(t, cmp.Or(err, file.Close()))
		}
	case byMachine:
		reply = d.serve(t.Context(), d.boot, head, body)
	case toMatchbox:
		reply = d.serve(t.Context(), d.matchbox, head, body)
	case byStranger:
		reply = d.serve(t.Context(), d.page, head, body)
	case byViewer:
		reply = d.serve(t.Context(), d.page, head, body, "Authorization: Bearer "+d.viewer)
	case byAdmin:
		reply = d.serve(t.Context(), d.page, head, body, "Authorization: Bearer "+d.admin)
	case byBrowser:
		if !strings.Contains(head, "logout") { // the login must last
			body = strings.ReplaceAll(body, "CSRF", d.csrf)
		}
		reply = d.serve(t.Context(), d.page, head, body, "Cookie: "+d.cookie)
	}
	return reply
}

func addRequests(f *testing.F) {
	const report, v1, form = "POST /report/" + mac1 + "/TICKET", " /api/v1/", "\nContent-Type: application/x-www-form-urlencoded"
	cluster := func(name, settings string) string { // one that is there, since new keys take long
		return fmt.Sprintf("POST%sapply?dryRun=true|- {kind: Cluster, name: %s, distribution: %[2]s, preinstalled: true, %s}\n"+
			"- {kind: Pool, name: p, cluster: %[2]s, role: controller, replicas: 1, selector: rack=r2, profile: system}", v1, name, settings)
	}
	// Any body follows a |.
	for sender, requests := range [][]string{
		byMachine: {
			"GET /ipxe?mac=" + mac1 + "&arch=x86_64\n" + asIPXE, "GET /ipxe?mac=" + strangerMAC + "\n" + asIPXE, "GET /grub?mac=52-54-00-aa-00-02", "GET /boot.ipxe",
			"GET /ignition?mac=" + mac1, "GET /ignition?mac=" + mac1 + "&ticket=TICKET\nAccept: application/vnd.coreos.ignition+json;version=3.2.0\n" + asIgnition,
			"GET /nocloud/525400aa0002/user-data", "GET /templates/525400aa0002/t", "GET /installer/525400aa0001/TICKET/install.sh", "GET /metadata?uuid=u",
			"GET /assets/file\nRange: bytes=1-", "GET /assets/../../outside", "HEAD /loaders/ipxe.efi", "GET /loaders/grub/grub.cfg", "GET /os/flatcar/stable/amd64/1.0.0/version.txt",
			report + "/start|" + hardware, report + "/progress|half of it", report + "/failed|no disk", report + `|{"disk": {"path": "/dev/sda"}}`,
			report + "/booted", report + "/found", report + "/survey|survey x86_64 b\n@sys/block/sda/size\nMQ==",
		},
		byTFTP:     {"grub?mac=" + mac1, "assets/file", "assets/%2e%2e/%2e%2e/outside"},
		toMatchbox: {"GET /ipxe?mac=52-54-00-aa-00-09&a=b", "GET /ignition", "GET /cloud", "GET /grub", "POST /generic.sig?a=%20", "GET /generic?a", "GET /assets/theirs"},
		byStranger: {"GET /healthz", "GET" + v1 + "secrets\nAuthorization: Bearer x", "GET /login?next=/pools", "POST /login" + form + "|token=x&next=//a", "GET /static/a.css"},
		byViewer: {
			"GET" + v1 + "machines?selector=rack+in+(r1)", "GET" + v1 + "secrets/s\nAccept: application/yaml", "GET" + v1 + "machines/node1/render/ignition",
			"GET" + v1 + "machines/node1/explain", "GET" + v1 + "events?after=0&limit=5&wait=1", "GET" + v1 + "profiles/system/revisions/1",
			"GET" + v1 + "pools/pool/rollout", "GET" + v1 + "os", "GET" + v1 + "loaders", "DELETE" + v1 + "machines/node2",
		},
		byAdmin: {
			"POST" + v1 + "apply?dryRun=true|" + ownInstaller, "POST" + v1 + "apply\nContent-Type: text/csv|name,mac\nn,525400aa0009\n",
			"POST" + v1 + "apply\nContent-Type: multipart/form-data; boundary=b|--b\r\nContent-Disposition: form-data; filename=a.yaml\r\n\r\n" + imageProfile + "\r\n--b--",
			cluster("k0s", "version: v1.34.3+k0s.0, endpoint: 192.0.2.1, k0s: {args: ['--debug --kubelet-extra-args --v=2']}, node: {taints: ['a=b:NoSchedule']}"),
			cluster("kubeadm", "version: v1.34.3, endpoint: 192.0.2.2, kubeadm: {clusterConfiguration: {apiServer: {extraArgs: {v: 2}}}}, node: {taints: ['a:NoSchedule']}"),
			"PUT" + v1 + "machines/node3|macs: [525400aa0003]\nprofile: live", "DELETE" + v1 + "profiles/live",
			"POST" + v1 + "machines/node3/adopt?dryRun=true", "POST" + v1 + `commands/cancel?dryRun=true|{"selector": "rack=r1"}`,
			"PUT" + v1 + `claims/a?dryRun=true|{"profile": "system"}`, "POST" + v1 + "pools/pool/rollout/start?dryRun=true|{}",
			"POST" + v1 + `tokens|{"name": "t", "role": "viewer"}`, "POST" + v1 + `os/status|{"profiles": ["live"]}`, "GET" + v1 + "audit?name=node1",
		},
		byBrowser: {
			"GET /?q=node+aa:00&labels=rack%3Dr1&phase=available&power=on&page=2", "GET /machines/node1", "GET /machines/node1/configs", "GET /profiles/system",
			"GET /pools/pool", "GET /events", "GET /machines/node1/do/cancel", "POST /machines/node1/do/cancel" + form + "|csrf=CSRF",
		},
	} {
		for _, request := range requests {
			head, body, _ := strings.Cut(request, "|")
			f.Add(byte(sender), head, body)
		}
	}
}

func FuzzNoRequestReadsOrChangesMoreThanItMay(f *testing.F) {
	addRequests(f)
	d := freezeDaemon(f)
	f.Fuzz(func(t *testing.T, sender byte, head, body string) {
		sender, d.fleet.commits, d.trail.commits = sender%senders, 0, 0
		ticketed := sender <= byTFTP && strings.Contains(head, "TICKET")
		reveals := ticketed || sender == byAdmin || strings.Contains(head+body, frozenSecret)
		if ticketed {
			head = strings.ReplaceAll(head, "TICKET", d.ticket)
		}
		reply := d.send(t, sender, head, body)
		if reply == nil {
			return
		}
		text := fmt.Sprint(reply.Code, reply.Header(), reply.Body)
		if Lacks(t, text, d.admin, d.viewer); !reveals {
			Lacks(t, text, frozenSecret)
		}
		if d.fleet.commits > 0 { // the API and the page must stop at the trail
			Equal(t, "a change is asked for by a report with its ticket", ticketed && strings.HasPrefix(head, "POST "), true)
			Equal(t, "a report that was not stored is acknowledged", reply.Code < http.StatusBadRequest, false)
		}
		if reply.Code == http.StatusInternalServerError && d.trail.commits == 0 {
			t.Errorf("it is taken for a failure of ours: %s", text)
		}
		if to := reply.Header().Get("Location"); strings.HasPrefix(to, "//") || strings.HasPrefix(to, `/\`) || strings.HasPrefix(to, "http") {
			t.Errorf("it leads to another site: %s", to)
		}
	})
}
