//go:build linux

package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// saboteur stands between the provider and the daemon. Once the daemon has committed a claim or a release, it kills
// the next of its victims, and loses the reply.
type saboteur struct {
	*management
	scene    scene
	mu       sync.Mutex
	victims  []string
	provider *lab.Process
	dead     map[string]bool
}

func newSaboteur(t *testing.T) *saboteur {
	s := &saboteur{scene: newScene(t), dead: map[string]bool{}}
	host := s.scene.lab.Server
	var listener net.Listener
	Must(t, host.Do(func() (err error) {
		listener, err = net.Listen("tcp4", "127.0.0.1:8091")
		return err
	}))
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:8090"})
	proxy.ErrorLog, proxy.ModifyResponse = log.New(io.Discard, "", 0), s.strike
	proxy.Transport = &http.Transport{DialContext: func(_ context.Context, network, address string) (connection net.Conn, err error) {
		return connection, host.Do(func() error {
			connection, err = net.Dial(network, address)
			return err
		})
	}}
	server := &http.Server{Handler: proxy}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	s.management = newManagement(t, s.scene.lab, s.scene.daemon, "http://127.0.0.1:8091")
	s.provider = s.startProvider()
	t.Cleanup(func() {
		_ = s.provider.Stop() // it may have been killed
		server.Close()
	})
	return s
}

func (s *saboteur) strike(reply *http.Response) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reply.StatusCode != http.StatusOK || reply.Request.URL.Query().Get("confirm") == "" || len(s.victims) == 0 || len(s.dead) > 0 {
		return nil
	}
	victim := s.victims[0]
	s.victims, s.dead[victim] = s.victims[1:], true
	map[string]*lab.Process{"provider": s.provider, "daemon": s.daemon.Process}[victim].Signal(syscall.SIGKILL)
	return errors.New("the reply is lost")
}

func (s *saboteur) aimAt(victims ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.victims = victims
}

// revive starts what was killed, and reports whether every victim has had its turn.
func (s *saboteur) revive() (done bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dead["provider"] {
		_ = s.provider.Wait(time.Minute) // it was killed
		s.provider = s.startProvider()
	} else if s.dead["daemon"] {
		_ = s.daemon.Wait(time.Minute)
		Must(s.t, s.daemon.Start(lab.OwnDHCP()...))
	}
	clear(s.dead)
	return len(s.victims) == 0
}

// held lists "HARDWARE=NAME" for each machine that the daemon holds for an owner, and those that wait for an operator.
func (s *saboteur) held() (pairs []string, setAside string) {
	var machines api.List[api.Machine]
	output, err := s.daemon.Client("", "get", "machines", "-o", "json")
	if err != nil { // it is dead
		return []string{output}, ""
	}
	Must(s.t, json.Unmarshal([]byte(output), &machines))
	for _, machine := range machines.Items {
		if owner := machine.Status.Owner; owner != "" {
			pairs = append(pairs, machine.Name+"="+strings.Split(owner, ":")[1])
		} else if machine.Status.Released {
			setAside += machine.Name
		}
	}
	return pairs, setAside
}

// settle waits until the daemon and the FiresteelMachines agree on that many machines.
func (s *saboteur) settle(count int) (pairs []string) {
	s.t.Helper()
	s.until(fmt.Sprint(count, " machines are held"), func() bool {
		done := s.revive()
		pairs, _ = s.held()
		shown := strings.Fields(s.get("firesteelmachines", `{range .items[?(@.status.hardware)]}{.status.hardware}={.metadata.name} {end}`))
		slices.Sort(shown)
		return done && len(pairs) == count && slices.Equal(pairs, shown)
	})
	return pairs
}

const (
	joinData   = "#cloud-config\nruncmd: ['join --provider-id=PROVIDER_ID {{ .Name }}']\n"
	withSecret = "bootstrap: {dataSecretName: join}"
	withImage  = "osImage: /assets/system.raw"
)

func TestTenClusterAPIMachinesGetNineAndNoKillLeaksOne(t *testing.T) {
	s := newSaboteur(t)
	hardware, machines := "", ""
	for n := range 9 {
		hardware += fmt.Sprintf("---\n{kind: Machine, name: node%d, macs: [%s], labels: {rack: r%d}}\n", n, rackMAC(n), n/8)
	}
	for n := range 10 {
		machines += capiMachine(fmt.Sprint("m", n), "", withSecret, withImage)
	}
	s.scene.apply(hardware)
	s.apply(capiCluster + fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: join}, stringData: {format: cloud-config, value: %q}}\n", joinData))
	s.aimAt("provider", "daemon", "provider")
	s.apply(machines)
	pairs := s.settle(9)
	s.await("firesteelmachines", "{range .items[*]}"+condition("Ready")+"\n{end}", "WaitingForHardware: no available machine matches")
	Equal(t, "the failure domains", s.get("cluster/prod", "{.status.failureDomains[*].name}"), "r0 r1")

	_, first, _ := strings.Cut(pairs[0], "=")
	s.checkNode(first)
	s.checkOutage(first)
	s.checkPause(first)
	Lacks(t, fmt.Sprint(s.settle(9)), "="+first) // the one that waited has its machine now

	s.aimAt("daemon", "provider")
	s.kubectl("", "delete", "machines", "--all", "--wait=false")
	s.settle(0)
	s.await("firesteelmachines", "{.items}", `^\[\]$`)
	s.checkDeletionOfAnUnrecordedClaim()
	s.checkDeadBMC()
	s.checkMistakes()
	Lacks(t, s.providerLog(), "forbidden")
}

// checkNode installs node0, whose kubelet then registers without a provider ID. The management cluster plays its cluster.
func (s *saboteur) checkNode(machine string) {
	id := "firesteel://default/" + machine
	filled := base64.StdEncoding.EncodeToString([]byte(strings.Replace(joinData, "PROVIDER_ID", id, 1)))
	Contains(s.t, run(s.t, s.daemon, "render", "node0", "user-data"), filled)
	s.scene.install(rackMAC(0), "done=", "booted=")
	s.await("firesteelmachine/"+machine, condition("NodeIdentified"), "^WaitingForNode: .*prod-kubeconfig")
	kubeconfig, err := os.ReadFile(s.Kubeconfig)
	Must(s.t, err)
	s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: prod-kubeconfig, labels: {cluster.x-k8s.io/cluster-name: prod}}, stringData: {value: %q}}
---
{apiVersion: v1, kind: Node, metadata: {name: node0}}`, kubeconfig))
	s.await("node/node0", "{.spec.providerID}", "^"+id+"$")
	s.await("machine/"+machine, "{.status.phase} {.status.nodeRef.name}", "^Running node0$")
}

// checkOutage takes the token away, and gives it back, under the running provider.
func (s *saboteur) checkOutage(machine string) {
	const ready = `{.status.conditions[?(@.type=="Ready")]['status','reason']}`
	path := filepath.Join(s.credentials, "token")
	token, err := os.ReadFile(path)
	Must(s.t, err)
	WriteFile(s.t, path, "firesteel_WRONG")
	s.await("firesteelmachine/"+machine, ready, "^True TokenRefused$")
	WriteFile(s.t, path, string(token))
	s.await("firesteelmachine/"+machine, ready, "^True Provisioned$")
}

// checkPause deletes a Machine whose FiresteelMachine is paused, and so keeps its hardware until that ends.
func (s *saboteur) checkPause(machine string) {
	own := "firesteelmachine/" + machine
	s.kubectl("", "annotate", own, "cluster.x-k8s.io/paused=")
	s.await(own, condition("Paused"), "^Paused")
	s.kubectl("", "delete", own, "machine/"+machine, "--wait=false")
	s.await(own, `{.metadata.generation}={.status.conditions[?(@.type=="Paused")].observedGeneration}`, "^3=3$")
	pairs, _ := s.held()
	Equal(s.t, "what it holds while it is paused", pairs[0], "node0="+machine)
	s.kubectl("", "annotate", own, "cluster.x-k8s.io/paused-")
	s.until(machine+" is gone", func() bool { return s.kubectl("", "get", own, "--ignore-not-found") == "" })
}

func (s *saboteur) checkDeletionOfAnUnrecordedClaim() {
	s.aimAt("provider")
	s.apply(capiMachine("brief", "", withSecret+", failureDomain: r1", withImage))
	s.until("its claim is made", func() bool { pairs, _ := s.held(); return fmt.Sprint(pairs) == "[node8=brief]" })
	s.kubectl("", "delete", "machine/brief", "--wait=false")
	s.await("firesteelmachine/brief", "{.status.hardware}/{.metadata.deletionTimestamp}", "^/.")
	s.settle(0)
	s.await("firesteelmachines", "{.items}", `^\[\]$`)
	_, setAside := s.held()
	Equal(s.t, "machines that wait for an operator", setAside, "")
	Lacks(s.t, run(s.t, s.daemon, "get", "profiles"), "capi-")
}

func (s *saboteur) checkDeadBMC() {
	WriteFile(s.t, filepath.Join(s.daemon.DataDir, "hooks/pdu"), "#!/bin/sh\necho no route to the PDU >&2\nexit 1\n")
	s.scene.apply("{kind: Machine, name: node0, macs: [" + rackMAC(0) + "], labels: {rack: r0, pdu: dead}, bmc: {url: 'exec://pdu'}}")
	s.apply(capiMachine("unlucky", "", withSecret, withImage+", hardwareSelector: {pdu: dead}"))
	s.await("machine/unlucky", condition("InfrastructureReady"), "^ProvisioningFailed: node0: .*no route to the PDU")
	s.kubectl("", "delete", "machine/unlucky", "--wait=false")
	s.await("firesteelmachines", "{.items}", `^\[\]$`)
	pairs, setAside := s.held()
	Equal(s.t, "what is held, and what waits for an operator", fmt.Sprint(pairs, setAside), "[]node0")
	s.await("events", "{.items[*].message}", "node0 is not claimed again until `firesteel accept node0`")
}

func (s *saboteur) checkMistakes() {
	s.apply(`{apiVersion: v1, kind: Secret, metadata: {name: typo}, stringData: {value: "#cloud-config\na: *s3cret"}}` + "\n" +
		capiMachine("a", "", withSecret, withImage+", hardwareSelector: {rack: }") +
		capiMachine("b", "", withSecret, withImage+", userDataSecret: {name: typo}") +
		capiMachine("c", "", withSecret, "osImage: 'http://images.test/a.raw'"))
	for machine, want := range map[string]string{
		"a": "^InvalidSelector: hardwareSelector", "b": `^InvalidBootstrapData: the Secret "typo", line 2: is not valid`, "c": "^InvalidOSImage: osImageSHA256: is missing",
	} {
		s.await("firesteelmachine/"+machine, condition("Ready"), want)
	}
	pairs, _ := s.held()
	Equal(s.t, "what is held", len(pairs), 0)
}
