package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// FiresteelCluster is the infrastructure of one Cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name=Endpoint,type=string,JSONPath=`.spec.controlPlaneEndpoint.host`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type FiresteelCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              FiresteelClusterSpec   `json:"spec,omitempty,omitzero"`
	Status            FiresteelClusterStatus `json:"status,omitempty,omitzero"`
}

// FiresteelClusterSpec says where the cluster's API is, and what its failure domains are.
type FiresteelClusterSpec struct {
	// The address of the cluster's API. Something else must answer there, such as kube-vip or a load balancer.
	// Leave it out where the control plane's provider sets it.
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`
	// A label of firesteel's machines, such as rack. Each of its values is a failure domain.
	// +kubebuilder:validation:MaxLength=253
	FailureDomainLabel string `json:"failureDomainLabel,omitempty"`
	// Only these values of that label.
	// +kubebuilder:validation:MaxItems=100
	// +listType=set
	FailureDomains []string `json:"failureDomains,omitempty"`
}

// FiresteelClusterStatus is what Cluster API reads.
type FiresteelClusterStatus struct {
	Initialization Initialization `json:"initialization,omitempty,omitzero"`
	// +listType=map
	// +listMapKey=name
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`
	// Ready and Paused.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Initialization is set once, and stays.
type Initialization struct {
	Provisioned *bool `json:"provisioned,omitempty"`
}

// FiresteelClusterList is a list of them.
//
// +kubebuilder:object:root=true
type FiresteelClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FiresteelCluster `json:"items"`
}

// FiresteelClusterTemplate is what Cluster API makes a FiresteelCluster from.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
type FiresteelClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              FiresteelClusterTemplateSpec `json:"spec"`
}

// FiresteelClusterTemplateSpec holds the template.
type FiresteelClusterTemplateSpec struct {
	Template FiresteelClusterTemplateResource `json:"template"`
}

// FiresteelClusterTemplateResource is what each FiresteelCluster starts as.
type FiresteelClusterTemplateResource struct {
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	Spec FiresteelClusterSpec `json:"spec,omitempty,omitzero"`
}

// FiresteelClusterTemplateList is a list of them.
//
// +kubebuilder:object:root=true
type FiresteelClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FiresteelClusterTemplate `json:"items"`
}
