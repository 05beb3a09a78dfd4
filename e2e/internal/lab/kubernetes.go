//go:build linux

package lab

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Kubernetes is a real etcd and kube-apiserver on the loopback of the lab's server host. Nothing runs pods or collects garbage.
type Kubernetes struct {
	// Kubeconfig is the path of an administrator's.
	Kubeconfig string

	host   *Host
	folder string
	ports  int
}

const kubernetesLimit = 3 * time.Minute

// StartKubernetes returns once the API is ready.
func (l *Lab) StartKubernetes() (*Kubernetes, error) {
	k := &Kubernetes{host: l.Server, folder: filepath.Join(l.Dir, l.newPort())}
	token := rand.Text()
	if err := errors.Join(os.Mkdir(k.folder, 0o700), os.WriteFile(k.path("tokens.csv"), []byte(token+",admin,1,system:masters\n"), 0o600)); err != nil {
		return nil, err
	}
	if _, err := k.host.Start(exec.Command("etcd", "--data-dir="+k.path("etcd"), "--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379")); err != nil {
		return nil, err
	}
	// It makes its own certificate and key, which sign the accounts' tokens too.
	server, err := k.host.Start(exec.Command("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir="+k.folder,
		"--bind-address=127.0.0.1", "--advertise-address="+ServerAddress, "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--token-auth-file="+k.path("tokens.csv"), "--authorization-mode=RBAC", "--enable-priority-and-fairness=false",
		"--service-account-issuer=lab", "--service-account-key-file="+k.path("apiserver.key"), "--service-account-signing-key-file="+k.path("apiserver.key")))
	if err == nil {
		err = server.WaitFor("Serving securely", kubernetesLimit)
	}
	if err == nil {
		k.Kubeconfig, err = k.WriteKubeconfig(token)
	}
	if err == nil {
		err = k.retry("", "get", "--raw=/readyz")
	}
	return k, err
}

func (k *Kubernetes) path(name string) string { return filepath.Join(k.folder, name) }

func (k *Kubernetes) authority() (string, error) {
	certificate, err := os.ReadFile(k.path("apiserver.crt"))
	return base64.StdEncoding.EncodeToString(certificate), err
}

// WriteKubeconfig returns the path of one with that token.
func (k *Kubernetes) WriteKubeconfig(token string) (string, error) {
	authority, err := k.authority()
	path := k.path(rand.Text())
	return path, errors.Join(err, os.WriteFile(path, fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:6443", certificate-authority-data: %s}}]
users: [{name: lab, user: {token: %s}}]
`, authority, token), 0o600))
}

// Kubectl runs it as the administrator, and returns all that it printed.
func (k *Kubernetes) Kubectl(stdin string, args ...string) (string, error) {
	command := exec.Command("kubectl", append([]string{"--kubeconfig=" + k.Kubeconfig, "--cache-dir=" + k.path("cache")}, args...)...)
	command.Stdin = strings.NewReader(stdin)
	output, err := k.host.Run(command)
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return output, err
}

func (k *Kubernetes) retry(stdin string, args ...string) (err error) {
	for deadline := time.Now().Add(kubernetesLimit); time.Now().Before(deadline); time.Sleep(time.Second) {
		if _, err = k.Kubectl(stdin, args...); err == nil {
			break
		}
	}
	return err
}

// AddKinds creates the CRDs in a folder, and waits until they are served.
func (k *Kubernetes) AddKinds(folder string) error {
	if _, err := k.Kubectl("", "create", "-f", folder); err != nil {
		return err
	}
	return k.retry("", "wait", "--for=condition=Established", "-f", folder)
}

var webhookService = regexp.MustCompile(`service:\n\s+name: .*\n\s+namespace: .*\n\s+path: (.*)`)

// StartClusterAPI starts one of Cluster API's own controllers with its webhooks. config is its folder of that name in the source.
func (k *Kubernetes) StartClusterAPI(program, config string, args ...string) (*Process, error) {
	crds := filepath.Join(config, "crd", "bases")
	if err := k.AddKinds(crds); err != nil {
		return nil, err
	}
	if _, err := k.Kubectl("", "label", "-f", crds, "cluster.x-k8s.io/v1beta2=v1beta2"); err != nil {
		return nil, err
	}
	k.ports++
	port := fmt.Sprint(9443 + k.ports)
	manager, err := k.host.Start(exec.Command(program, append(args, "--kubeconfig="+k.Kubeconfig, "--health-addr=0", "--diagnostics-address=0",
		"--webhook-port="+port, "--webhook-cert-dir="+k.folder, "--webhook-cert-name=apiserver.crt", "--webhook-key-name=apiserver.key",
		"--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields")...))
	if err == nil {
		err = manager.WaitFor("Serving webhook server", kubernetesLimit)
	}
	hooks, readErr := os.ReadFile(filepath.Join(config, "webhook", "manifests.yaml"))
	authority, authorityErr := k.authority()
	if err := errors.Join(err, readErr, authorityErr); err != nil {
		return nil, err
	}
	local := webhookService.ReplaceAllString(string(hooks), "url: https://127.0.0.1:"+port+"${1}\n    caBundle: "+authority)
	_, err = k.Kubectl(strings.ReplaceAll(local, "-webhook-configuration", "-"+port), "create", "-f", "-")
	return manager, err
}
