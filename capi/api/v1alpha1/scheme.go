// Package v1alpha1 has the resources of firesteel's Cluster API provider.
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of all these kinds.
var GroupVersion = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1alpha1"}

// AddToScheme registers them.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&FiresteelCluster{}, &FiresteelClusterList{}, &FiresteelClusterTemplate{}, &FiresteelClusterTemplateList{},
		&FiresteelMachine{}, &FiresteelMachineList{}, &FiresteelMachineTemplate{}, &FiresteelMachineTemplateList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
