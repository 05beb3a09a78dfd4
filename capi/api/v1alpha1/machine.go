package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// FiresteelMachine claims one of firesteel's machines for a Machine, erases its disk, and installs it with the bootstrap data.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name=Hardware,type=string,JSONPath=`.status.hardware`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type FiresteelMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// +kubebuilder:validation:XValidation:rule="!has(oldSelf.providerID) || (has(self.providerID) && self.providerID == oldSelf.providerID)",message="providerID cannot change once it is set"
	Spec   FiresteelMachineSpec   `json:"spec"`
	Status FiresteelMachineStatus `json:"status,omitempty,omitzero"`
}

// FiresteelMachineSpec says which machine to take and what to install. An edit after the claim changes nothing.
//
// +kubebuilder:validation:XValidation:rule="has(self.profile) != has(self.osImage)",message="give either profile or osImage"
// +kubebuilder:validation:XValidation:rule="!has(self.osImageSHA256) || has(self.osImage)",message="osImageSHA256 needs osImage"
type FiresteelMachineSpec struct {
	// A map of labels, or required and preferred terms. Left out, any available machine will do.
	// +kubebuilder:pruning:PreserveUnknownFields
	HardwareSelector *HardwareSelector `json:"hardwareSelector,omitempty"`
	// A profile of the daemon's that installs a system.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Profile string `json:"profile,omitempty"`
	// An entry of the catalogue, as in flatcar, ubuntu-24.04 or flatcar/stable/4593.2.0; or a raw image, under /assets/ or at a URL.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	OSImage string `json:"osImage,omitempty"`
	// Of the image's file. An image at a URL needs it.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{64}$`
	OSImageSHA256 string `json:"osImageSHA256,omitempty"`
	// A Secret in this namespace, whose key "value" has more config in the format of the bootstrap data.
	UserDataSecret *SecretReference `json:"userDataSecret,omitempty"`
	// What the Node is to have. The default is firesteel://NAMESPACE/NAME.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9:/._-]*$`
	ProviderID string `json:"providerID,omitempty"`
}

// SecretReference names a Secret in the same namespace.
type SecretReference struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// FiresteelMachineStatus is what Cluster API reads.
type FiresteelMachineStatus struct {
	Initialization Initialization `json:"initialization,omitempty,omitzero"`
	// The name of the claimed machine in firesteel.
	Hardware string `json:"hardware,omitempty"`
	// The name that the daemon knows the claim by.
	Owner         string                     `json:"owner,omitempty"`
	Addresses     []clusterv1.MachineAddress `json:"addresses,omitempty"`
	FailureDomain string                     `json:"failureDomain,omitempty"`
	// Ready, Paused, and NodeIdentified.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// FiresteelMachineList is a list of them.
//
// +kubebuilder:object:root=true
type FiresteelMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FiresteelMachine `json:"items"`
}

// FiresteelMachineTemplate is what Cluster API makes a FiresteelMachine from.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
type FiresteelMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              FiresteelMachineTemplateSpec `json:"spec"`
}

// FiresteelMachineTemplateSpec holds the template.
type FiresteelMachineTemplateSpec struct {
	Template FiresteelMachineTemplateResource `json:"template"`
}

// FiresteelMachineTemplateResource is what each FiresteelMachine starts as.
type FiresteelMachineTemplateResource struct {
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`
	// +kubebuilder:validation:XValidation:rule="!has(self.providerID)",message="a template cannot have a providerID, since each machine needs its own"
	Spec FiresteelMachineSpec `json:"spec"`
}

// FiresteelMachineTemplateList is a list of them.
//
// +kubebuilder:object:root=true
type FiresteelMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FiresteelMachineTemplate `json:"items"`
}
