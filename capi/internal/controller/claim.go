package controller

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/capi/api/v1alpha1"
	"github.com/firesteel/firesteel/capi/internal/bootdata"
)

// claim asks the daemon for a machine, or says why it has none.
func (v *visit) claim(ctx context.Context, daemon *client.Client) (_ state, claimed bool) {
	if hindrance, hindered := v.prerequisite(); hindered {
		return hindrance, false
	}
	request := api.ClaimRequest{Profile: v.own.Spec.Profile}
	domain, err := v.domainTerm(ctx)
	if err == nil {
		request.AnyOf, request.Prefer, err = selectorsOf(v.own.Spec.HardwareSelector, domain)
	}
	if err != nil {
		return troubled("InvalidSelector", err), false
	}
	if request.Format, request.Configs, err = v.configs(ctx); err != nil {
		return troubled("InvalidBootstrapData", err), false
	}
	if request.Profile == "" {
		if request.Profile, err = ensureProfile(ctx, daemon, v.own.Spec); err != nil {
			return refusedState("InvalidOSImage", err), false
		}
	}
	// The dry run keeps a long wait out of the daemon's audit trail.
	for _, options := range []api.ClaimsOptions{{DryRun: true}, {Confirm: true}} {
		if _, err := daemon.Claim(ctx, v.owner(), request, options); isNoMachine(err) {
			return troubled("WaitingForHardware", fmt.Errorf("%w%s", err, describeTerms(request.AnyOf))), false
		} else if err != nil {
			return refusedState("ClaimRefused", err), false
		}
	}
	return state{}, true
}

// domainLabel is "" for a cluster without failure domains.
func (v *visit) domainLabel(ctx context.Context) (string, error) {
	if v.cluster == nil || v.cluster.Spec.InfrastructureRef.Kind != "FiresteelCluster" {
		return "", nil
	}
	own, err := find[v1alpha1.FiresteelCluster](ctx, v.kube, v.cluster.Namespace, v.cluster.Spec.InfrastructureRef.Name)
	return cmp.Or(own, &v1alpha1.FiresteelCluster{}).Spec.FailureDomainLabel, err
}

// domainTerm selects the Machine's failure domain, and is "" if it has none.
func (v *visit) domainTerm(ctx context.Context) (string, error) {
	domain := v.machine.Spec.FailureDomain
	switch label, err := v.domainLabel(ctx); {
	case err != nil || domain == "":
		return "", err
	case label == "":
		return "", fmt.Errorf("its Machine has the failure domain %q, and the FiresteelCluster has no failureDomainLabel", domain)
	default:
		return quote(label) + "=" + quote(domain), nil
	}
}

// configs has the user's data first, so that its commands come before the node joins.
func (v *visit) configs(ctx context.Context) (format api.ConfigFormat, configs []string, _ error) {
	names := []string{*v.machine.Spec.Bootstrap.DataSecretName}
	if more := v.own.Spec.UserDataSecret; more != nil {
		names = append(names, more.Name)
	}
	for _, name := range names {
		secret, err := find[corev1.Secret](ctx, v.secrets, v.own.Namespace, name)
		if secret == nil {
			return "", nil, cmp.Or(err, fmt.Errorf("there is no Secret %q", name))
		}
		stated := api.ConfigFormat(secret.Data["format"])
		switch format = cmp.Or(format, stated, api.FormatCloudConfig); {
		case len(secret.Data["value"]) == 0:
			return "", nil, fmt.Errorf("the Secret %q has no key value", name)
		case format != api.FormatCloudConfig && format != api.FormatIgnition:
			return "", nil, fmt.Errorf("the Secret %q has the format %.20q; use cloud-config or ignition", name, format)
		case stated != "" && stated != format:
			return "", nil, fmt.Errorf("the Secret %q has another format than the bootstrap data, which is %s", name, format)
		}
		config, err := bootdata.Prepare(format, secret.Data["value"], v.own.Spec.ProviderID)
		if err != nil {
			return "", nil, fmt.Errorf("the Secret %q %w", name, err)
		}
		configs = append([]string{config}, configs...)
	}
	return format, configs, nil
}

// release drops the finalizer only once the daemon holds no machine for the owner.
func (v *visit) release(ctx context.Context) (state, error) {
	if owner := v.owner(); owner != "" && controllerutil.ContainsFinalizer(v.own, finalizer) {
		daemon, err := v.Daemon.connect()
		if err != nil {
			return refusedState("DaemonUnavailable", err), nil
		}
		claim, err := daemon.GetClaim(ctx, owner)
		if err == nil && claim.Machine.Status.Phase == api.PhaseReleasing {
			return waiting(clusterv1.DeletingReason, claim.Machine.Name+" is being switched off"), nil
		}
		// Only this call waits for a claim that is still being committed.
		result, err := daemon.ReleaseClaim(ctx, owner, api.ClaimsOptions{Confirm: true})
		if err != nil {
			return refusedState("ReleaseRefused", err), nil
		}
		if len(result.Effects) > 0 && result.Effects[0].Phase == api.PhaseReleasing {
			return waiting(clusterv1.DeletingReason, result.Effects[0].Machine+" is being switched off"), nil
		}
		v.tellOfRelease(ctx, daemon)
		dropProfile(ctx, daemon, v.own.Spec)
	}
	return waiting(clusterv1.DeletingReason, "it holds no machine"), v.edit(ctx, func(own *v1alpha1.FiresteelMachine) { controllerutil.RemoveFinalizer(own, finalizer) })
}

func (v *visit) tellOfRelease(ctx context.Context, daemon *client.Client) {
	found, err := daemon.Get(ctx, api.KindMachine, v.own.Annotations[hardwareAnnotation])
	if err != nil {
		return
	}
	if machine := found.(*api.Machine); machine.Status.Released {
		v.events.Eventf(v.own, nil, corev1.EventTypeWarning, "HardwareSetAside", "Release", "%s is not claimed again until `firesteel accept %[1]s`: %.700s",
			machine.Name, cmp.Or(machine.Status.Warning, "it had failed, or an operator released it"))
	} else {
		v.events.Eventf(v.own, nil, corev1.EventTypeNormal, "HardwareReleased", "Release", "%s is released", machine.Name)
	}
}
