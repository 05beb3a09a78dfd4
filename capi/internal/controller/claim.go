package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/capi/api/v1alpha1"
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
			if fault := blameSecret(err, v.secretNames()); fault != nil {
				return troubled("InvalidBootstrapData", fault), false
			}
			return refusedState("ClaimRefused", err), false
		}
	}
	return state{}, true
}

// clusterSpec is empty for a Cluster whose infrastructure is not ours.
func (v *visit) clusterSpec(ctx context.Context) (spec v1alpha1.FiresteelClusterSpec, _ error) {
	if v.cluster == nil || v.cluster.Spec.InfrastructureRef.Kind != "FiresteelCluster" {
		return spec, nil
	}
	own, err := find[v1alpha1.FiresteelCluster](ctx, v.kube, v.cluster.Namespace, v.cluster.Spec.InfrastructureRef.Name)
	return cmp.Or(own, &v1alpha1.FiresteelCluster{}).Spec, err
}

// domainTerm selects the Machine's failure domain, or else those that its cluster is confined to. It is "" for any.
func (v *visit) domainTerm(ctx context.Context) (string, error) {
	spec, err := v.clusterSpec(ctx)
	domains := spec.FailureDomains
	if own := v.machine.Spec.FailureDomain; own != "" {
		domains = []string{own}
	}
	switch {
	case err != nil || len(domains) == 0:
		return "", err
	case spec.FailureDomainLabel == "":
		return "", fmt.Errorf("it has the failure domain %q, and the FiresteelCluster has no failureDomainLabel", domains[0])
	}
	terms, err := requirements(metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: spec.FailureDomainLabel, Operator: metav1.LabelSelectorOpIn, Values: domains},
	}})
	return strings.Join(terms, ""), err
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
