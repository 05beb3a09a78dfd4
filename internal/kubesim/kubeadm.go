package kubesim

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	"github.com/firesteel/firesteel/internal/child"
	"github.com/firesteel/firesteel/internal/testkit"
)

// The paths of what SetKubeadm creates.
const (
	KubeadmConfig = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
	KubeProxy     = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
)

// SetKubeadm creates what kubeadm init does: kubeadm-config with this YAML, and kube-proxy with this image.
func (c *Cluster) SetKubeadm(t testing.TB, clusterConfiguration, proxyImage string) {
	t.Helper()
	c.Delete(t, KubeadmConfig)
	c.Delete(t, KubeProxy)
	c.ensure(t, "/api/v1/namespaces/kube-system/configmaps", "kubeadm-config",
		object{"metadata": object{"name": "kubeadm-config"}, "data": object{"ClusterConfiguration": clusterConfiguration}}, nil)
	labels := object{"k8s-app": "kube-proxy"}
	c.ensure(t, "/apis/apps/v1/namespaces/kube-system/daemonsets", "kube-proxy", object{
		"metadata": object{"name": "kube-proxy"},
		"spec": object{"selector": object{"matchLabels": labels}, "template": object{
			"metadata": object{"labels": labels},
			"spec":     object{"containers": []object{{"name": "kube-proxy", "image": proxyImage, "command": []string{"/usr/local/bin/kube-proxy"}}}},
		}},
	}, nil)
}

// SetKubeadmController is SetNode for a controller of kubeadm's. It adds the pods of its API server and of its etcd
// member, which is one of Options.Members, or has been given to JoinMember or AnnounceMember.
func (c *Cluster) SetKubeadmController(t testing.TB, name string, state State) {
	t.Helper()
	c.mu.Lock()
	m := c.members[name]
	c.mu.Unlock()
	if m == nil {
		t.Fatalf("etcd never had a member %s", name)
	}
	c.SetNode(t, name, state)
	path := "/api/v1/nodes/" + name
	c.Patch(t, path, `{"metadata": {"labels": {"node-role.kubernetes.io/control-plane": ""}}}`)
	addresses := []object{{"type": "InternalIP", "address": m.host}}
	testkit.Must(t, c.call(http.MethodPatch, path+"/status", object{"status": object{"addresses": addresses}}, nil))
	for component, annotations := range map[string]map[string]string{
		"etcd":           {"kubeadm.kubernetes.io/etcd.advertise-client-urls": m.clientURL},
		"kube-apiserver": nil,
	} {
		c.SetPod(t, Pod{
			Name: component + "-" + name, Node: name, Namespace: "kube-system", Mirror: true, NotReady: state != Ready,
			Labels: map[string]string{"component": component, "tier": "control-plane"}, annotations: annotations,
		})
	}
}

// ServeJoins adds what kubeadm join reads besides kubeadm-config, and runs Kubernetes' own signer of cluster-info until
// the test ends.
func (c *Cluster) ServeJoins(t testing.TB) {
	t.Helper()
	cluster := fmt.Sprintf(`"apiVersion": "v1", "kind": "Config", "clusters": [{"name": "", "cluster": {"server": %q, "certificate-authority-data": %q}}]`,
		c.URL, base64.StdEncoding.EncodeToString([]byte(c.keys.CA)))
	c.publish(t, "kube-public", "cluster-info", object{"kubeconfig": "{" + cluster + "}"}, "system:unauthenticated")
	c.publish(t, "kube-system", "kubelet-config", object{"kubelet": "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"},
		"system:bootstrappers:kubeadm:default-node-token")
	testkit.Must(t, c.write("admin.conf", "{"+cluster+`, "current-context": "x", "contexts": [{"name": "x", "context": {"cluster": "", "user": "u"}}],
		"users": [{"name": "u", "user": {"client-certificate": "admin.crt", "client-key": "admin.key"}}]}`))
	signer, err := child.Start(c.folder, "kube-controller-manager", "--kubeconfig=admin.conf", "--controllers=bootstrapsigner", "--leader-elect=false", "--secure-port=0")
	testkit.Must(t, err)
	t.Cleanup(signer.Stop)
}

// publish creates a ConfigMap, and lets group read all of them in its namespace.
func (c *Cluster) publish(t testing.TB, namespace, name string, data object, group string) {
	t.Helper()
	rbac, metadata := "/apis/rbac.authorization.k8s.io/v1/namespaces/"+namespace, object{"name": name}
	c.ensure(t, "/api/v1/namespaces/"+namespace+"/configmaps", name, object{"metadata": metadata, "data": data}, nil)
	c.ensure(t, rbac+"/roles", name, object{
		"metadata": metadata, "rules": []object{{"apiGroups": []string{""}, "resources": []string{"configmaps"}, "verbs": []string{"get"}}},
	}, nil)
	c.ensure(t, rbac+"/rolebindings", name, object{
		"metadata": metadata, "roleRef": object{"kind": "Role", "name": name}, "subjects": []object{{"kind": "Group", "name": group}},
	}, nil)
}
