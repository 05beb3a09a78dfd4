// Package controller reconciles FiresteelClusters and FiresteelMachines with the daemon.
package controller

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/firesteel/firesteel/capi/api/v1alpha1"
)

// Config is what both controllers need.
type Config struct {
	Daemon *Daemon
	// Poll is how often the daemon is asked about work under way. What is at rest is asked about less often.
	Poll time.Duration
}

const (
	pollsAtRest = 12
	stepLimit   = time.Minute // of one reconciliation
)

type base struct {
	Config
	kube client.Client
	// secrets reads past the cache, so that the controller needs no right to list them.
	secrets client.Reader
	events  events.EventRecorder
}

// Add adds both controllers to m.
func Add(m manager.Manager, config Config) error {
	b := base{config, m.GetClient(), m.GetAPIReader(), m.GetEventRecorder("firesteel")}
	return errors.Join((&clusters{b}).register(m), (&machines{b}).register(m))
}

// beyondStatus leaves changes of a status to the next poll. An error with a port in it is new at each try, and
// writing it would otherwise start the next at once.
var beyondStatus = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := e.ObjectOld, e.ObjectNew
	return before.GetGeneration() != after.GetGeneration() || len(before.GetOwnerReferences()) != len(after.GetOwnerReferences()) ||
		len(before.GetFinalizers()) != len(after.GetFinalizers()) ||
		!maps.Equal(before.GetAnnotations(), after.GetAnnotations()) || !maps.Equal(before.GetLabels(), after.GetLabels())
}})

// state is the reason and the message of a condition.
type state struct {
	reason, message string
	met             bool
	// trouble is set where someone may have to act.
	trouble bool
	// blind is set where the daemon has told nothing.
	blind bool
}

func waiting(reason, message string) state { return state{reason: reason, message: message} }

func troubled(reason string, cause error) state {
	return state{reason: reason, message: cause.Error(), trouble: true}
}

// An event's note may have 1 KiB.
const maxMessage = 1000

// report sets a condition, and makes an event of a new reason.
func (b *base) report(object client.Object, conditions *[]metav1.Condition, kind string, s state) {
	if s.message = strings.ReplaceAll(s.message, "\n", "; "); len(s.message) > maxMessage {
		s.message = strings.ToValidUTF8(s.message[:maxMessage], "") + "…"
	}
	before := meta.FindStatusCondition(*conditions, kind)
	if (before == nil && kind != clusterv1.PausedCondition) || (before != nil && before.Reason != s.reason) {
		severity := corev1.EventTypeNormal
		if s.trouble {
			severity = corev1.EventTypeWarning
		}
		b.events.Eventf(object, nil, severity, s.reason, "Reconcile", "%s", s.message)
	}
	status := metav1.ConditionFalse
	if s.met {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(conditions, metav1.Condition{Type: kind, Status: status, Reason: s.reason, Message: s.message, ObservedGeneration: object.GetGeneration()})
}

// pauseOf takes a cluster that may be nil.
func pauseOf(object client.Object, cluster *clusterv1.Cluster) state {
	// With the second, the claim is another management cluster's by now.
	for _, annotation := range []string{clusterv1.PausedAnnotation, "clusterctl.cluster.x-k8s.io/delete-for-move"} {
		if _, paused := object.GetAnnotations()[annotation]; paused {
			return state{reason: clusterv1.PausedReason, message: "it has the annotation " + annotation, met: true}
		}
	}
	if cluster != nil && isSet(cluster.Spec.Paused) {
		return state{reason: clusterv1.PausedReason, message: "its Cluster is paused", met: true}
	}
	return state{reason: clusterv1.NotPausedReason}
}

// ownerName is that of the object's owner of one of Cluster API's kinds, or "".
func ownerName(object client.Object, kind string) string {
	for _, owner := range object.GetOwnerReferences() {
		if owner.Kind == kind && strings.HasPrefix(owner.APIVersion, clusterv1.GroupVersion.Group+"/") {
			return owner.Name
		}
	}
	return ""
}

// find returns nil for an empty name, and for an object that is not there.
func find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, namespace, name string) (P, error) {
	if name == "" {
		return nil, nil
	}
	object := P(new(T))
	if err := reader.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

// saveStatus writes the status of object, if that is other than in before.
func (b *base) saveStatus(ctx context.Context, before, object client.Object) error {
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return client.IgnoreNotFound(b.kube.Status().Patch(ctx, object, client.MergeFrom(before)))
}

// requestFor gives the object that reference names, if that is one of ours of that kind.
func requestFor(namespace string, reference clusterv1.ContractVersionedObjectReference, kind string) []reconcile.Request {
	if reference.APIGroup != v1alpha1.GroupVersion.Group || reference.Kind != kind {
		return nil
	}
	return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: namespace, Name: reference.Name}}}
}

func isSet(flag *bool) bool { return flag != nil && *flag }
