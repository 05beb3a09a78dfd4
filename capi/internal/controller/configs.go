package controller

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/capi/internal/bootdata"
)

// secretNames has the user's data first, so that its commands come before the node joins.
func (v *visit) secretNames() (names []string) {
	if more := v.own.Spec.UserDataSecret; more != nil {
		names = append(names, more.Name)
	}
	return append(names, *v.machine.Spec.Bootstrap.DataSecretName)
}

// configs takes the format from the bootstrap data.
func (v *visit) configs(ctx context.Context) (format api.ConfigFormat, configs []string, _ error) {
	for _, name := range slices.Backward(v.secretNames()) {
		secret, err := find[corev1.Secret](ctx, v.secrets, v.own.Namespace, name)
		if secret == nil {
			return "", nil, cmp.Or(err, fmt.Errorf("there is no Secret %q", name))
		}
		stated, value := api.ConfigFormat(secret.Data["format"]), secret.Data["value"]
		if bytes.HasPrefix(value, []byte("#cloud-config")) {
			stated = cmp.Or(stated, api.FormatCloudConfig)
		}
		switch format = cmp.Or(format, stated, api.FormatCloudConfig); {
		case len(value) == 0:
			return "", nil, fmt.Errorf("the Secret %q has nothing under the key value", name)
		case format != api.FormatCloudConfig && format != api.FormatIgnition:
			return "", nil, fmt.Errorf("the Secret %q has the format %.20q; use cloud-config or ignition", name, format)
		case stated != "" && stated != format:
			return "", nil, fmt.Errorf("the Secret %q has another format than the bootstrap data, which is %s", name, format)
		}
		config, err := bootdata.Prepare(format, value, v.own.Spec.ProviderID)
		if err != nil {
			return "", nil, fmt.Errorf("the Secret %q %w", name, err)
		}
		configs = append([]string{config}, configs...)
	}
	return format, configs, nil
}

// blameSecret words a refusal of one of the configs by its Secret, and is nil for any other.
func blameSecret(refusal error, names []string) error {
	for i, name := range names {
		if _, fault, found := strings.Cut(refusal.Error(), fmt.Sprintf("configs[%d]", i)); found {
			fault, _, _ = strings.Cut(fault, "\n")
			return fmt.Errorf("the Secret %q%s", name, fault)
		}
	}
	return nil
}
