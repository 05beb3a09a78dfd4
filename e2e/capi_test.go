//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/e2e/internal/lab"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const (
	localAPI = "http://127.0.0.1:8090"
	// The guest has no kubeadm. Its unit prints what that would have read.
	kubeadmConfig = `---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata: {name: first}
spec:
  format: ignition
  initConfiguration: {nodeRegistration: {kubeletExtraArgs: [{name: provider-id, value: PROVIDER_ID}]}}
  files: [{path: /etc/kept, permissions: "0644", content: "untemplated {{ .Name }}"}]
---
apiVersion: v1
kind: Secret
metadata: {name: more}
stringData:
  value: |
    variant: flatcar
    version: 1.0.0
    systemd:
      units:
        - name: show.service
          enabled: true
          contents: |
            [Service]
            ExecStart=/bin/grep -h -e firesteel: -e untemplated -e "BEGIN RSA" /sysroot/etc/kubeadm.yml /sysroot/etc/kept /sysroot/etc/kubernetes/pki/ca.key
            [Install]
            WantedBy=multi-user.target
`
)

func TestAClusterAPIMachineInstallsAGuestWithItsBootstrapDataAndFreesIt(t *testing.T) {
	r := newRack(t, false, lab.SystemImage)
	r.apply(fmt.Sprintf("{kind: Machine, name: node1, macs: [%s], firmware: bios, labels: {rack: r1, plan: small}, bmc: {url: %q, username: %s, password: %s}}",
		knownMAC, r.startIPMI(), lab.BMCUser, lab.BMCPassword))
	m := newManagement(t, r.lab, r.daemon, localAPI)
	m.startTheirs("bootstrap", "bootstrap/kubeadm", withIgnition)
	m.startProvider("--leader-elect", "--leader-election-namespace=firesteel-system")
	m.apply(capiCluster + kubeadmConfig + capiMachine("first", `cluster.x-k8s.io/control-plane: ""`,
		"failureDomain: r1, bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: first}}",
		"profile: system, hardwareSelector: {plan: small}, userDataSecret: {name: more}"))

	const id = "firesteel://default/first"
	m.await("machine/first", condition("InfrastructureReady"), "^Provisioning: node1: ")
	r.waitFor("system: ready", 1)
	Contains(t, r.Console(), "hostname is [node1]", "value: "+id, "untemplated {{ .Name }}", "BEGIN RSA PRIVATE KEY")
	m.await("machine/first", "{.status.phase} {.spec.providerID} {.status.failureDomain} {.status.addresses[*].address}", `^Provisioned `+id+` r1 node1 192\.0\.2\.\d+$`)
	Equal(t, "the FiresteelMachine", m.get("firesteelmachine/first", "{.status.initialization.provisioned} {.status.hardware}"), "true node1")
	Equal(t, "the Cluster", m.get("cluster/prod", "{.spec.controlPlaneEndpoint.host} {.status.failureDomains[*].name}"), "192.0.2.99 r1")
	r.checkInstalls(1)

	m.kubectl("", "delete", "machine/first", "--wait=false")
	m.await("machines", "{.items}", `^\[\]$`)
	status := r.machine("node1").Status
	Equal(t, "the hardware", fmt.Sprint(status.Phase, " ", status.Owner == "", status.Released), string(api.PhaseAvailable)+" true false")
	Contains(t, run(t, r.daemon, "power", "node1", "status"), "off")
	m.await("events", "{.items[*].reason}", "Provisioning.*Provisioned.*HardwareReleased")
	Lacks(t, m.providerLog(), "forbidden")
	Lacks(t, m.providerLog()+r.daemon.Output()+m.kubectl("", "get", "events"), "PRIVATE", "untemplated")
	Lacks(t, r.daemon.Output(), "level=WARN", "level=ERROR")
}

func TestLongClusterctlTakesTheProviderAndItsKubeadmTemplateGetsAControlPlaneItsMachine(t *testing.T) {
	s := newScene(t)
	s.apply("{kind: Machine, name: node1, macs: [" + knownMAC + "], labels: {role: cp}}")
	m := newManagement(t, s.lab, s.daemon, localAPI)
	m.startTheirs("bootstrap", "bootstrap/kubeadm", withIgnition)
	m.startTheirs("controlplane", "controlplane/kubeadm", withIgnition)
	m.startProvider()
	config := filepath.Join(t.TempDir(), "clusterctl.yaml")
	WriteFile(t, config, "providers: [{name: firesteel, type: InfrastructureProvider, url: "+filepath.Join(capiRelease, "infrastructure-components.yaml")+"}]")
	clusterctl := func(args ...string) string {
		command := exec.Command(filepath.Join(capiPrograms, "clusterctl"), append(args, "--config="+config, "--infrastructure=firesteel:"+filepath.Base(capiRelease))...)
		command.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "KUBECONFIG=" + m.Kubeconfig, "CLUSTERCTL_DISABLE_VERSIONCHECK=true",
			"FIRESTEEL_SERVER=https://boot.example.test:8090", "FIRESTEEL_TOKEN=firesteel_A",
			"FIRESTEEL_CONTROL_PLANE_ROLE=cp", "FIRESTEEL_WORKER_ROLE=worker", "FIRESTEEL_OS_IMAGE=/assets/system.raw", "CONTROL_PLANE_VIP=192.0.2.99",
			"SSH_PUBLIC_KEY=" + sshKey, "KUBERNETES_EXTENSION_SHA512=" + strings.Repeat("0", 128), "VRRP_ROUTER_ID=99", "VRRP_PASSWORD=12345678",
		}
		output, err := s.lab.Server.Run(command)
		if err != nil {
			t.Fatalf("clusterctl %s: %v: %s", args, err, output)
		}
		return output
	}
	Lacks(t, m.kubectl(clusterctl("generate", "provider"), "apply", "--server-side", "--force-conflicts", "-f", "-"), "Warning")
	Contains(t, clusterctl("generate", "provider", "--describe"), "firesteel-capi:v", "FIRESTEEL_TOKEN")
	generate := []string{"generate", "cluster", "prod", "--kubernetes-version=v1.34.3", "--worker-machine-count=1"}
	Contains(t, clusterctl(append(generate, "--flavor=k0smotron")...), "kind: K0sControlPlane", "192.0.2.99/24")
	m.apply(clusterctl(generate...))
	m.await("firesteelmachines", "{.items[*].status.hardware}", "node1")
	Contains(t, run(t, s.daemon, "render", "node1", "ignition"), "/etc/kubernetes/pki/ca.key", "kubernetes-v1.34.3-x86-64.raw", "10-wait.conf", "/bin/bash /etc/kubeadm.sh", sshKey)
	m.kubectl("", "delete", "cluster/prod", "--wait=false")
	m.await("clusters", "{.items}", `^\[\]$`)
	Lacks(t, run(t, s.daemon, "get", "machines")+run(t, s.daemon, "get", "profiles"), "capi-", "default:")
}
