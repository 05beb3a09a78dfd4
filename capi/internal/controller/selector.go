package controller

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/capi/api/v1alpha1"
	"github.com/firesteel/firesteel/internal/selector"
)

// selectorsOf puts s, which may be nil, in the daemon's syntax. also is one more requirement, or "".
func selectorsOf(s *v1alpha1.HardwareSelector, also string) (anyOf []api.Selector, prefer []api.Preference, _ error) {
	if s == nil {
		s = &v1alpha1.HardwareSelector{}
	} else if len(s.Labels)+len(s.MatchLabels)+len(s.MatchExpressions)+len(s.Required)+len(s.Preferred) == 0 { // kubectl drops a key without a value
		return nil, nil, errors.New("hardwareSelector is empty, as an unset variable leaves it; for any machine, leave it out")
	}
	common, err := commonRequirements(s)
	if err != nil {
		return nil, nil, err
	}
	if also != "" {
		common = append(common, also)
	}
	terms := s.Required
	if len(terms) == 0 && len(common) > 0 {
		terms = []v1alpha1.HardwareTerm{{}}
	}
	for i, term := range terms {
		own, err := requirements(term.LabelSelector)
		if err != nil {
			return nil, nil, fmt.Errorf("hardwareSelector.required[%d]: %w", i, err)
		} else if len(own) == 0 && len(s.Required) > 0 { // as a mistyped key leaves it, once the API server has dropped that
			return nil, nil, fmt.Errorf("hardwareSelector.required[%d] is empty, and would match any machine", i)
		}
		anyOf = append(anyOf, api.Selector(strings.Join(slices.Concat(common, own), ", ")))
	}
	for i, term := range s.Preferred {
		own, err := requirements(term.HardwareAffinityTerm.LabelSelector)
		if err != nil {
			return nil, nil, fmt.Errorf("hardwareSelector.preferred[%d]: %w", i, err)
		} else if len(own) > 0 {
			prefer = append(prefer, api.Preference{Selector: api.Selector(strings.Join(own, ", ")), Weight: int(term.Weight)})
		}
	}
	return anyOf, prefer, nil
}

func commonRequirements(s *v1alpha1.HardwareSelector) (all []string, _ error) {
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		value := s.Labels[key] // a number or a boolean reads as it is written
		if strings.ContainsAny(value[:1], "[{n") {
			return nil, fmt.Errorf("hardwareSelector: %.60q is taken for a label, whose value must be text; the other keys are matchLabels, matchExpressions, required and preferred", key)
		}
		_ = json.Unmarshal([]byte(value), &value)
		all = append(all, selector.Quote(key)+"="+selector.Quote(value))
	}
	own, err := requirements(s.LabelSelector)
	if err != nil {
		return nil, fmt.Errorf("hardwareSelector: %w", err)
	}
	return append(all, own...), nil
}

func requirements(s metav1.LabelSelector) (all []string, _ error) {
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		all = append(all, selector.Quote(key)+"="+selector.Quote(s.MatchLabels[key]))
	}
	for _, e := range s.MatchExpressions {
		key, values := selector.Quote(e.Key), make([]string, len(e.Values))
		for i, value := range e.Values {
			values[i] = selector.Quote(value)
		}
		switch operator, count := e.Operator, len(values); {
		case (operator == metav1.LabelSelectorOpIn || operator == metav1.LabelSelectorOpNotIn) && count > 0:
			all = append(all, fmt.Sprintf("%s %s (%s)", key, strings.ToLower(string(operator)), strings.Join(values, ", ")))
		case operator == metav1.LabelSelectorOpExists && count == 0:
			all = append(all, key)
		case operator == metav1.LabelSelectorOpDoesNotExist && count == 0:
			all = append(all, "!"+key)
		case operator == "Gt" && count == 1:
			all = append(all, key+">"+values[0])
		case operator == "Lt" && count == 1:
			all = append(all, key+"<"+values[0])
		default:
			return nil, fmt.Errorf("%s: use In or NotIn with values, Gt or Lt with one, or Exists or DoesNotExist with none", key)
		}
	}
	return all, nil
}

func describeTerms(anyOf []api.Selector) string {
	if len(anyOf) == 0 {
		return ""
	}
	terms := make([]string, len(anyOf))
	for i, term := range anyOf {
		terms[i] = string(term)
	}
	return "; it asks for " + strings.Join(terms, ", or for ")
}
