package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/capi/api/v1alpha1"
	"github.com/firesteel/firesteel/internal/selector"
)

// These are the limits of a Cluster's status.
const (
	maxDomains    = 100
	maxDomainName = 256
)

// clusters needs no finalizer, since a FiresteelCluster holds nothing in the daemon.
type clusters struct{ base }

func (c *clusters) register(m manager.Manager) error {
	return builder.ControllerManagedBy(m).For(&v1alpha1.FiresteelCluster{}, beyondStatus).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, cluster client.Object) []reconcile.Request {
			return requestFor(cluster.GetNamespace(), cluster.(*clusterv1.Cluster).Spec.InfrastructureRef, "FiresteelCluster")
		}), beyondStatus).
		WithOptions(controller.Options{ReconciliationTimeout: stepLimit}).Complete(c)
}

func (c *clusters) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, _ error) {
	own, err := find[v1alpha1.FiresteelCluster](ctx, c.kube, request.Namespace, request.Name)
	if own == nil || !own.DeletionTimestamp.IsZero() || isManagedElsewhere(own) {
		return result, err
	}
	cluster, err := find[clusterv1.Cluster](ctx, c.kube, own.Namespace, ownerName(own, "Cluster"))
	if err != nil {
		return result, err
	}
	before, pause := own.DeepCopy(), pauseOf(own, cluster)
	if c.report(own, &own.Status.Conditions, clusterv1.PausedCondition, pause); !pause.met {
		ready := waiting("WaitingForCluster", "no Cluster names it in its infrastructureRef yet")
		if cluster != nil {
			ready = c.survey(ctx, own)
		}
		c.report(own, &own.Status.Conditions, clusterv1.ReadyCondition, ready)
		if result.RequeueAfter = c.Poll; ready.met {
			own.Status.Initialization.Provisioned, result.RequeueAfter = new(true), pollsAtRest*c.Poll
		}
	}
	return result, c.saveStatus(ctx, before, own)
}

// The contract calls this a label, and Cluster API's code an annotation.
func isManagedElsewhere(own *v1alpha1.FiresteelCluster) bool {
	_, annotated := own.Annotations[clusterv1.ManagedByAnnotation]
	_, labelled := own.Labels[clusterv1.ManagedByAnnotation]
	return annotated || labelled
}

// survey checks the token, and finds the failure domains.
func (c *clusters) survey(ctx context.Context, own *v1alpha1.FiresteelCluster) state {
	daemon, err := c.Daemon.connect()
	var token api.Token
	if err == nil {
		token, err = daemon.WhoAmI(ctx)
	}
	if err != nil {
		return refusedState("DaemonUnavailable", err)
	}
	if token.Role != api.RoleAdmin {
		return troubled("TokenRefused", fmt.Errorf("the token %q has the role %s, and a claim needs admin", token.Name, token.Role))
	}
	var labelled []api.Resource
	if label := own.Spec.FailureDomainLabel; label != "" {
		if labelled, err = daemon.List(ctx, api.KindMachine, selector.Quote(label)); err != nil {
			return refusedState("NoFailureDomains", err)
		}
	}
	domains, err := failureDomains(own.Spec, labelled)
	if err != nil {
		return troubled("NoFailureDomains", err)
	}
	own.Status.FailureDomains = domains
	return state{reason: clusterv1.ReadyReason, met: true}
}

func failureDomains(spec v1alpha1.FiresteelClusterSpec, labelled []api.Resource) (domains []clusterv1.FailureDomain, _ error) {
	names := map[string]bool{}
	for _, machine := range labelled {
		name := machine.Metadata().Labels[spec.FailureDomainLabel]
		if isDomainName(name) && (len(spec.FailureDomains) == 0 || slices.Contains(spec.FailureDomains, name)) {
			names[name] = true
		}
	}
	switch missing := slices.IndexFunc(spec.FailureDomains, func(name string) bool { return !names[name] }); {
	case spec.FailureDomainLabel == "" && missing >= 0:
		return nil, errors.New("failureDomains needs failureDomainLabel")
	case missing >= 0:
		return nil, fmt.Errorf("no machine has the label %q with the value %q", spec.FailureDomainLabel, spec.FailureDomains[missing])
	case spec.FailureDomainLabel != "" && len(names) == 0:
		return nil, fmt.Errorf("no machine has the label %q", spec.FailureDomainLabel)
	case len(names) > maxDomains:
		return nil, fmt.Errorf("the label %q has %d values, and Cluster API takes %d; name some in failureDomains", spec.FailureDomainLabel, len(names), maxDomains)
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		domains = append(domains, clusterv1.FailureDomain{Name: name, ControlPlane: new(true)})
	}
	return domains, nil
}

func isDomainName(name string) bool { return name != "" && len(name) <= maxDomainName }
