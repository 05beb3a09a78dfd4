package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const (
	nodeCondition = "NodeIdentified"
	workloadLimit = 10 * time.Second
)

// identifyNode gives the provider ID to a Node whose kubelet was not told it. Without that its Machine never runs.
func (v *visit) identifyNode(ctx context.Context) (done bool) {
	if v.machine == nil {
		return true
	}
	identified := state{reason: "NodeHasProviderID", met: true}
	if !v.machine.Status.NodeRef.IsDefined() {
		identified = v.patchNode(ctx)
	}
	v.report(v.own, &v.status.Conditions, nodeCondition, identified)
	return identified.met
}

func (v *visit) patchNode(ctx context.Context) state {
	nodes, err := v.workloadNodes(ctx)
	var list *corev1.NodeList
	if err == nil {
		list, err = nodes.List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	}
	if err != nil {
		return waiting("WaitingForNode", "cannot read the cluster's Nodes: "+err.Error())
	}
	id := v.own.Spec.ProviderID
	switch node, err := nodeOf(list.Items, id, v.machine.Name, v.status.Addresses); {
	case err != nil:
		return troubled("WrongProviderID", err)
	case node == nil:
		return waiting("WaitingForNode", "no Node has its host name or its Machine's name yet")
	case node.Spec.ProviderID == "":
		patch := fmt.Appendf(nil, `{"spec": {"providerID": %q}}`, id)
		if _, err := nodes.Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return troubled("WaitingForNode", fmt.Errorf("cannot give the Node %s its provider ID: %w", node.Name, err))
		}
	}
	return state{reason: "NodeHasProviderID", met: true}
}

// nodeOf goes by names alone: behind NAT, machines share the address that the daemon sees. A provider ID cannot be taken back.
func nodeOf(nodes []corev1.Node, providerID, machine string, addresses []clusterv1.MachineAddress) (*corev1.Node, error) {
	if at := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Spec.ProviderID == providerID }); at >= 0 {
		return &nodes[at], nil
	}
	var named []corev1.Node
	for _, node := range nodes {
		short, _, _ := strings.Cut(node.Name, ".")
		if node.Name == machine || slices.ContainsFunc(addresses, func(a clusterv1.MachineAddress) bool {
			return a.Type == clusterv1.MachineHostName && (strings.EqualFold(a.Address, node.Name) || strings.EqualFold(a.Address, short))
		}) {
			named = append(named, node)
		}
	}
	switch {
	case len(named) == 0:
		return nil, nil
	case len(named) > 1:
		return nil, fmt.Errorf("the Nodes %s and %s could both be its own; give the kubelet --provider-id=PROVIDER_ID", named[0].Name, named[1].Name)
	case named[0].Spec.ProviderID != "":
		return nil, fmt.Errorf("the Node %s has the provider ID %q in place of %q; if it is left from an earlier Machine, delete it", named[0].Name, named[0].Spec.ProviderID, providerID)
	}
	return &named[0], nil
}

// workloadNodes takes only what the kubeconfig itself holds. Its author must not have this controller run a program, or send one of its files.
func (v *visit) workloadNodes(ctx context.Context) (corev1client.NodeInterface, error) {
	name := v.machine.Spec.ClusterName + "-kubeconfig"
	secret, err := find[corev1.Secret](ctx, v.secrets, v.own.Namespace, name)
	if err != nil {
		return nil, err
	} else if secret == nil {
		return nil, fmt.Errorf("there is no Secret %q yet", name)
	}
	config, err := clientcmd.Load(secret.Data["value"])
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return nil, fmt.Errorf("the Secret %q holds no kubeconfig with a current context", name)
	}
	current := config.Contexts[config.CurrentContext]
	cluster, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	if cluster == nil || user == nil {
		return nil, errors.New("the kubeconfig's context lacks its cluster or its user")
	}
	workload, err := corev1client.NewForConfig(&rest.Config{Host: cluster.Server, BearerToken: user.Token, Timeout: workloadLimit, TLSClientConfig: rest.TLSClientConfig{
		ServerName: cluster.TLSServerName, CAData: cluster.CertificateAuthorityData, CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
	}})
	if err != nil {
		return nil, err
	}
	return workload.Nodes(), nil
}
