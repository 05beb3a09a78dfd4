package v1alpha1

import (
	"encoding/json"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HardwareSelector picks machines by their labels, hardware's among them. All of its parts must hold.
type HardwareSelector struct {
	metav1.LabelSelector `json:",inline"`
	// At least one of these must match.
	// +kubebuilder:validation:MaxItems=64
	Required []HardwareTerm `json:"required,omitempty"`
	// The machine whose weights add up highest is taken.
	// +kubebuilder:validation:MaxItems=64
	Preferred []WeightedHardwareTerm `json:"preferred,omitempty"`
	// Labels has every other key, with its value as JSON. The API server checks none of these, and one
	// that could not be decoded would keep every other FiresteelMachine from being read.
	Labels map[string]string `json:"-"`
}

// HardwareTerm is one choice of machines.
type HardwareTerm struct {
	LabelSelector metav1.LabelSelector `json:"labelSelector"`
}

// WeightedHardwareTerm makes some machines a better choice than others.
type WeightedHardwareTerm struct {
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Weight               int32        `json:"weight"`
	HardwareAffinityTerm HardwareTerm `json:"hardwareAffinityTerm"`
}

// UnmarshalJSON also reads the flat form.
func (s *HardwareSelector) UnmarshalJSON(data []byte) error {
	type terms HardwareSelector
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	labels := map[string]string{}
	// A label called Required is not that field, although the decoder would take it so.
	maps.DeleteFunc(fields, func(key string, value json.RawMessage) bool {
		isLabel := key != "matchLabels" && key != "matchExpressions" && key != "required" && key != "preferred"
		if isLabel {
			labels[key] = string(value)
		}
		return isLabel
	})
	known, _ := json.Marshal(fields) // it was JSON
	*s = HardwareSelector{Labels: labels}
	return json.Unmarshal(known, (*terms)(s))
}

// MarshalJSON writes what was read.
func (s HardwareSelector) MarshalJSON() ([]byte, error) {
	type terms HardwareSelector
	var fields map[string]json.RawMessage
	known, err := json.Marshal(terms(s))
	if err == nil {
		err = json.Unmarshal(known, &fields)
	}
	if err != nil {
		return nil, err
	}
	for key, value := range s.Labels {
		fields[key] = json.RawMessage(value)
	}
	return json.Marshal(fields)
}
