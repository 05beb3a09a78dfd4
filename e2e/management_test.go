//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

// make test-lab sets these: the provider's and Cluster API's programs, the latter's source, and the provider's files for clusterctl.
var (
	capiPrograms = os.Getenv("FIRESTEEL_CAPI_PROGRAMS")
	capiSource   = os.Getenv("FIRESTEEL_CAPI_SOURCE")
	capiRelease  = os.Getenv("FIRESTEEL_CAPI_RELEASE")
)

// management is a management cluster with Cluster API's own core controller, and the provider under its own account.
type management struct {
	*lab.Kubernetes
	t           *testing.T
	lab         *lab.Lab
	daemon      *lab.Daemon
	credentials string
	account     string // the path of the provider's kubeconfig
	providers   []*lab.Process
}

func newManagement(t *testing.T, l *lab.Lab, daemon *lab.Daemon, server string) *management {
	t.Helper()
	if _, err := exec.LookPath("kube-apiserver"); err != nil || capiPrograms == "" {
		Unavailable(t, errors.New("Kubernetes or Cluster API is missing; make test-lab provides them"))
	}
	k, err := l.StartKubernetes()
	Must(t, err)
	m := &management{Kubernetes: k, t: t, lab: l, daemon: daemon, credentials: t.TempDir()}
	token := regexp.MustCompile(`firesteel_\S+`).FindString(run(t, daemon, "token", "create", "cluster-api", "--role", "admin"))
	WriteTree(t, m.credentials, map[string]string{"server": server, "token": token + "\n"})
	m.kubectl("", "create", "-f", filepath.Join(capiRelease, "infrastructure-components.yaml"))
	m.account, err = k.WriteKubeconfig(m.kubectl("", "create", "token", "-n", "firesteel-system", "firesteel-manager"))
	Must(t, err)
	m.startTheirs("core", "core")
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := k.Kubectl("", "get", "cluster-api", "-o", "wide")
			t.Logf("%s\nthe provider's log:\n%s", state, m.providerLog())
		}
	})
	return m
}

func (m *management) startTheirs(program, folder string, args ...string) {
	m.t.Helper()
	manager, err := m.StartClusterAPI(filepath.Join(capiPrograms, program), filepath.Join(capiSource, folder, "config"), args...)
	Must(m.t, err)
	m.t.Cleanup(func() {
		if log := manager.Output(); m.t.Failed() {
			m.t.Logf("the log of %s:\n%s", program, log[max(0, len(log)-3000):])
		}
	})
}

const withIgnition = "--feature-gates=KubeadmBootstrapFormatIgnition=true"

func (m *management) startProvider(args ...string) *lab.Process {
	m.t.Helper()
	provider, err := m.lab.Server.Start(exec.Command(filepath.Join(capiPrograms, "firesteel-capi"),
		append(args, "--kubeconfig="+m.account, "--credentials="+m.credentials, "--poll-interval=500ms")...))
	Must(m.t, err)
	m.providers = append(m.providers, provider)
	return provider
}

func (m *management) providerLog() (log string) {
	for _, provider := range m.providers {
		log += provider.Output()
	}
	return log
}

func (m *management) kubectl(stdin string, args ...string) string {
	m.t.Helper()
	output, err := m.Kubectl(stdin, args...)
	Must(m.t, err)
	return strings.TrimSpace(output)
}

func (m *management) apply(text string) {
	m.t.Helper()
	m.kubectl(text, "apply", "-f", "-")
}

// get prints a JSONPath of KIND or KIND/NAME.
func (m *management) get(what, path string) string {
	m.t.Helper()
	return m.kubectl("", "get", what, "-o", "jsonpath="+path)
}

// await waits until that matches a regular expression.
func (m *management) await(what, path, pattern string) {
	m.t.Helper()
	m.until(fmt.Sprint(what, " has ", pattern, " in ", path), func() bool { return regexp.MustCompile(pattern).MatchString(m.get(what, path)) })
}

func (m *management) until(what string, holds func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(installLimit); !holds(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			m.t.Fatalf("waited in vain until %s", what)
		}
	}
}

// condition is the JSONPath of its reason and its message.
func condition(kind string) string {
	return fmt.Sprintf(`{.status.conditions[?(@.type==%q)].reason}: {.status.conditions[?(@.type==%[1]q)].message}`, kind)
}

const capiCluster = `apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: prod}
spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FiresteelCluster, name: prod}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FiresteelCluster
metadata: {name: prod}
spec: {controlPlaneEndpoint: {host: 192.0.2.99, port: 6443}, failureDomainLabel: rack}
`

// capiMachine takes the entries of a Machine's labels, of its spec, and of a FiresteelMachine's spec.
func capiMachine(name, labels, spec, ownSpec string) string {
	return fmt.Sprintf(`---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FiresteelMachine
metadata: {name: %s}
spec: {%s}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: %[1]s, labels: {%[3]s}}
spec: {clusterName: prod, version: v1.34.3, infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FiresteelMachine, name: %[1]s}, %[4]s}
`, name, ownSpec, labels, spec)
}
