package controller

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/capi/api/v1alpha1"
	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestASelectorBecomesTheDaemons(t *testing.T) {
	const ssd = "{labelSelector: {matchLabels: {ssd: 'yes'}}}"
	for text, want := range map[string]string{
		`{}`: "is empty",
		`{plan: NUC, room: "Hall A, \"east\"", rack: 7, gpu: true, Required: x}`:                                                                                                `["Required=x, gpu=true, plan=NUC, rack=7, room=\"Hall A, \\\"east\\\"\", zone=z"] []`,
		`{matchExpressions: [{key: a, operator: NotIn, values: [b, c d]}, {key: e, operator: DoesNotExist}, {key: hardware/cpus, operator: Gt, values: ["8"]}]}`:                `["a notin (b, \"c d\"), !e, hardware/cpus>8, zone=z"] []`,
		`{role: a, required: [` + ssd + `, {labelSelector: {matchExpressions: [{key: nvme, operator: Exists}]}}], preferred: [{weight: 7, hardwareAffinityTerm: ` + ssd + `}]}`: `["role=a, zone=z, ssd=yes" "role=a, zone=z, nvme"] [{ssd=yes 7}]`,
		`{require: [` + ssd + `]}`:                            `"require" is taken for a label`,
		`{required: [{labelSelector: {}}]}`:                   "required[0] is empty",
		`{matchExpressions: [{key: a, operator: In}]}`:        "a: use In or NotIn with values",
		`{matchExpressions: [{key: a, operator: Resembles}]}`: "a: use In or NotIn with values",
	} {
		original, err := yaml.YAMLToJSON([]byte(text))
		Must(t, err)
		var selector v1alpha1.HardwareSelector
		Must(t, json.Unmarshal(original, &selector))
		written, err := yaml.Marshal(selector.DeepCopy())
		Must(t, err)
		if written, err = yaml.YAMLToJSON(written); err == nil {
			Equal(t, "it, written again", string(written), string(original))
		}
		request := api.ClaimRequest{Profile: "p"}
		if request.AnyOf, request.Prefer, err = selectorsOf(&selector, "zone=z"); want[0] != '[' {
			Fails(t, err, want)
			continue
		}
		Equal(t, text, fmt.Sprintf("%q %v", request.AnyOf, request.Prefer), want)
		Equal(t, "what the daemon finds wrong", len(request.Validate("a")), 0)
	}
}

func TestAnOSImageBecomesAProfile(t *testing.T) {
	names := map[string]bool{}
	for image, want := range map[string]string{
		"fedora-coreos": "&{fedora-coreos  } ", "ubuntu-24.04": "&{ubuntu 24.04 } ", "flatcar/lts/4081.3.6-a": "&{flatcar lts 4081.3.6-a} ",
		"/assets/node-1.raw": "<nil> /assets/node-1.raw", "https://images.test/a.raw.zst": "<nil> https://images.test/a.raw.zst",
	} {
		profile := profileFor(v1alpha1.FiresteelMachineSpec{OSImage: image})
		Equal(t, image, fmt.Sprint(profile.OS, " ", profile.Install.Image), want)
		Equal(t, "what the daemon finds wrong", len(profile.Validate()), 0)
		names[profile.Name] = true
	}
	Equal(t, "names", len(names), 5)
}

func TestANodeIsGivenAnIDOnlyIfItIsSurelyTheMachines(t *testing.T) {
	addresses := []clusterv1.MachineAddress{{Type: clusterv1.MachineHostName, Address: "Node1"}}
	for list, want := range map[string]string{
		"other node10": "none", "other node1.example.test": "node1.example.test", "m1": "m1", "node1 renamed=own": "renamed",
		"node1 m1": "could both be its own", "node1=stale": `has the provider ID "stale"`,
	} {
		var nodes []corev1.Node
		for field := range strings.FieldsSeq(list) {
			name, id, _ := strings.Cut(field, "=")
			nodes = append(nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: id}})
		}
		switch node, err := nodeOf(nodes, "own", "m1", addresses); {
		case err != nil:
			Fails(t, err, want)
		case node == nil:
			Equal(t, list, "none", want)
		default:
			Equal(t, list, node.Name, want)
		}
	}
}

func TestAFiresteelMachineKeepsItsOwnerAndACopyClaimsNothing(t *testing.T) {
	first := &v1alpha1.FiresteelMachine{ObjectMeta: metav1.ObjectMeta{Namespace: strings.Repeat("n", 63), Name: strings.Repeat("a", 253)}}
	prepareForClaim(first)
	first.Annotations[hardwareAnnotation] = "node1"
	Equal(t, "what the daemon finds wrong", len((&api.ClaimRequest{Profile: "p"}).Validate(first.Annotations[ownerAnnotation])), 0)
	moved, copied := first.DeepCopy(), first.DeepCopy()
	copied.Name = "a"
	prepareForClaim(moved)
	Equal(t, "those of one that was moved", fmt.Sprint(moved.Annotations), fmt.Sprint(first.Annotations))
	replaced := first.DeepCopy()
	replaced.Annotations, replaced.Status.Owner, replaced.Status.Hardware = nil, first.Annotations[ownerAnnotation], "node1"
	prepareForClaim(replaced)
	Equal(t, "those of one that had lost them", fmt.Sprint(replaced.Annotations), fmt.Sprint(first.Annotations))
	hindrance, _ := (&visit{own: copied}).prerequisite()
	Contains(t, hindrance.message, "a copy of the FiresteelMachine that holds node1")
}
