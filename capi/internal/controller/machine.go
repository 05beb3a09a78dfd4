package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/firesteel/firesteel/capi/api/v1alpha1"
)

// The claim is noted twice: `clusterctl move` keeps annotations and no status, and `kubectl replace` the reverse.
const (
	finalizer = "infrastructure.cluster.x-k8s.io/firesteel-release"
	// ownerAnnotation is the name that the daemon knows the claim by. It is stored before the claim is made.
	ownerAnnotation = "infrastructure.cluster.x-k8s.io/firesteel-owner"
	// hardwareAnnotation is set once a machine was claimed, so that no second one ever is.
	hardwareAnnotation = "infrastructure.cluster.x-k8s.io/firesteel-hardware"
)

const machineWorkers = 8

type machines struct{ base }

func (m *machines) register(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.FiresteelMachine{}, beyondStatus).
		Watches(&clusterv1.Machine{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, machine client.Object) []reconcile.Request {
			return requestFor(machine.GetNamespace(), machine.(*clusterv1.Machine).Spec.InfrastructureRef, "FiresteelMachine")
		}), beyondStatus).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(m.inCluster), beyondStatus).
		WithOptions(controller.Options{MaxConcurrentReconciles: machineWorkers, ReconciliationTimeout: stepLimit}).Complete(m)
}

func (m *machines) inCluster(ctx context.Context, cluster client.Object) (requests []reconcile.Request) {
	var list v1alpha1.FiresteelMachineList
	_ = m.kube.List(ctx, &list, client.InNamespace(cluster.GetNamespace()), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.GetName()}) // each is polled too
	for _, own := range list.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&own)})
	}
	return requests
}

// visit is one reconciliation of a FiresteelMachine. Its Machine and its Cluster may be nil.
type visit struct {
	*machines
	own     *v1alpha1.FiresteelMachine
	status  v1alpha1.FiresteelMachineStatus // as it is to be
	machine *clusterv1.Machine
	cluster *clusterv1.Cluster
}

func (m *machines) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	v := &visit{machines: m}
	if v.own, err = find[v1alpha1.FiresteelMachine](ctx, m.kube, request.Namespace, request.Name); v.own == nil {
		return result, err
	}
	if v.machine, err = find[clusterv1.Machine](ctx, m.kube, request.Namespace, ownerName(v.own, "Machine")); err != nil {
		return result, err
	}
	clusterName := cmp.Or(cmp.Or(v.machine, &clusterv1.Machine{}).Spec.ClusterName, v.own.Labels[clusterv1.ClusterNameLabel])
	if v.cluster, err = find[clusterv1.Cluster](ctx, m.kube, request.Namespace, clusterName); err != nil {
		return result, err
	}
	v.status, result.RequeueAfter = *v.own.Status.DeepCopy(), pollsAtRest*m.Poll
	pause := pauseOf(v.own, v.cluster)
	if m.report(v.own, &v.status.Conditions, clusterv1.PausedCondition, pause); !pause.met {
		ready, err := v.step(ctx)
		if apierrors.IsConflict(err) { // the cache was behind
			return reconcile.Result{RequeueAfter: time.Second}, nil
		} else if err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		// An outage of the daemon says nothing of a node, and a health check must not replace a fleet for it.
		if was := meta.FindStatusCondition(v.status.Conditions, clusterv1.ReadyCondition); ready.blind && v.own.DeletionTimestamp.IsZero() && was != nil && was.Status == metav1.ConditionTrue {
			ready.met = true
		}
		m.report(v.own, &v.status.Conditions, clusterv1.ReadyCondition, ready)
		if !ready.met || !v.identifyNode(ctx) {
			result.RequeueAfter = m.Poll
		}
	}
	before := v.own.DeepCopy()
	v.own.Status = v.status
	return result, m.saveStatus(ctx, before, v.own)
}

// step gives the daemon's troubles as a state, and only those of Kubernetes as an error.
func (v *visit) step(ctx context.Context) (state, error) {
	if !v.own.DeletionTimestamp.IsZero() {
		return v.release(ctx)
	}
	if v.owner() == "" {
		if hindrance, hindered := v.prerequisite(); hindered {
			return hindrance, nil
		}
	}
	if err := v.edit(ctx, prepareForClaim); err != nil {
		return state{}, err
	}
	v.status.Owner = v.owner()
	daemon, err := v.Daemon.connect()
	if err != nil {
		return refusedState("DaemonUnavailable", err), nil
	}
	claim, err := daemon.GetClaim(ctx, v.owner())
	if _, hardware := claimOf(v.own); isNoMachine(err) && hardware != "" {
		v.status.Addresses = nil // another may have them now
		return troubled("HardwareLost", fmt.Errorf("the daemon no longer holds %s for it: that was released or deleted there, or an older backup was restored; delete the Machine", hardware)), nil
	} else if isNoMachine(err) {
		if outcome, claimed := v.claim(ctx, daemon); !claimed {
			return outcome, nil
		}
		claim, err = daemon.GetClaim(ctx, v.owner())
	}
	if err != nil {
		return refusedState("DaemonUnavailable", err), nil
	}
	return v.follow(ctx, daemon, claim)
}

// prerequisite is what Cluster API has yet to do before a machine may be claimed.
func (v *visit) prerequisite() (_ state, missing bool) {
	switch {
	case v.owner() == "" && v.own.Annotations[hardwareAnnotation] != "":
		return troubled("Copied", fmt.Errorf("it is a copy of the FiresteelMachine that holds %s; for a machine of its own, make it again without annotations and providerID",
			v.own.Annotations[hardwareAnnotation])), true
	case v.machine == nil:
		return waiting("WaitingForMachine", "no Machine names it in its infrastructureRef yet"), true
	case !v.machine.DeletionTimestamp.IsZero():
		return waiting(clusterv1.DeletingReason, "its Machine is being deleted"), true
	case v.cluster == nil || !isSet(v.cluster.Status.Initialization.InfrastructureProvisioned):
		return waiting(clusterv1.WaitingForClusterInfrastructureReadyReason, "its Cluster's infrastructure is not provisioned yet"), true
	case v.machine.Spec.Bootstrap.DataSecretName == nil:
		return waiting(clusterv1.WaitingForBootstrapDataReason, "its Machine has no bootstrap data yet"), true
	}
	return state{}, false
}

func ownerPrefix(own *v1alpha1.FiresteelMachine) string {
	return own.Namespace + ":" + own.Name + ":"
}

// owner is "" before a claim was prepared.
func (v *visit) owner() string {
	owner, _ := claimOf(v.own)
	return owner
}

// claimOf passes over what came with a copy of another object.
func claimOf(own *v1alpha1.FiresteelMachine) (owner, hardware string) {
	switch prefix := ownerPrefix(own); {
	case strings.HasPrefix(own.Status.Owner, prefix):
		return own.Status.Owner, cmp.Or(own.Status.Hardware, own.Annotations[hardwareAnnotation])
	case strings.HasPrefix(own.Annotations[ownerAnnotation], prefix):
		return own.Annotations[ownerAnnotation], own.Annotations[hardwareAnnotation]
	}
	return "", ""
}

// prepareForClaim ends the owner with something random, since two management clusters may share a daemon.
func prepareForClaim(own *v1alpha1.FiresteelMachine) {
	controllerutil.AddFinalizer(own, finalizer)
	owner, hardware := claimOf(own)
	metav1.SetMetaDataAnnotation(&own.ObjectMeta, ownerAnnotation, cmp.Or(owner, ownerPrefix(own)+strings.ToLower(rand.Text()[:8])))
	if hardware != "" {
		own.Annotations[hardwareAnnotation] = hardware
	}
	own.Spec.ProviderID = cmp.Or(own.Spec.ProviderID, "firesteel://"+own.Namespace+"/"+own.Name)
}

// edit stores a change, unless the object has changed since the cache had it. Otherwise a second owner could replace one that has a machine.
func (v *visit) edit(ctx context.Context, change func(*v1alpha1.FiresteelMachine)) error {
	before := v.own.DeepCopy()
	change(v.own)
	if patch, err := client.MergeFrom(before).Data(v.own); err != nil || string(patch) == "{}" {
		return err
	}
	return v.kube.Patch(ctx, v.own, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
