// The benchmark's operator on controller-runtime.
package main

import (
	"context"
	"os"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type Value struct {
	Value string `json:"value,omitempty"`
}

type Bench struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              Value `json:"spec"`
	Status            Value `json:"status,omitempty"`
}

type BenchList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Bench `json:"items"`
}

func (b *Bench) DeepCopyObject() runtime.Object {
	out := *b
	b.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	return &out
}

func (l *BenchList) DeepCopyObject() runtime.Object {
	out := *l
	out.Items = make([]Bench, len(l.Items))
	for i := range l.Items {
		out.Items[i] = *l.Items[i].DeepCopyObject().(*Bench)
	}
	return &out
}

func reconcileBench(ctx context.Context, c client.Client, request ctrl.Request) error {
	var bench Bench
	if err := c.Get(ctx, request.NamespacedName, &bench); err != nil {
		return client.IgnoreNotFound(err)
	}
	var current corev1.ConfigMap
	key := client.ObjectKey{Namespace: bench.Namespace, Name: bench.Name + "-map"}
	if err := c.Get(ctx, key, &current); client.IgnoreNotFound(err) != nil {
		return err
	}
	if current.Data["value"] != bench.Spec.Value {
		owner := metav1ac.OwnerReference().WithAPIVersion("bench.example.com/v1").WithKind("Bench").
			WithName(bench.Name).WithUID(bench.UID).WithController(true).WithBlockOwnerDeletion(true)
		desired := corev1ac.ConfigMap(key.Name, key.Namespace).WithOwnerReferences(owner).
			WithData(map[string]string{"value": bench.Spec.Value})
		if err := c.Apply(ctx, desired, client.FieldOwner("bench"), client.ForceOwnership); err != nil {
			return err
		}
	}
	if bench.Status.Value == bench.Spec.Value {
		return nil
	}
	patch := client.MergeFrom(bench.DeepCopyObject().(*Bench))
	bench.Status.Value = bench.Spec.Value
	return c.Status().Patch(ctx, &bench, patch)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	ctrl.SetLogger(logr.Discard())
	version := schema.GroupVersion{Group: "bench.example.com", Version: "v1"}
	scheme := runtime.NewScheme()
	must(corev1.AddToScheme(scheme))
	scheme.AddKnownTypes(version, &Bench{}, &BenchList{})
	metav1.AddToGroupVersion(scheme, version)
	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:  scheme,
		Metrics: server.Options{BindAddress: "0"},
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{os.Getenv("WATCH_NAMESPACE"): {}}},
	})
	must(err)
	// Its own creations would otherwise cause a second reconcile, and with a stale cache a second status write.
	notCreations := predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }}
	must(ctrl.NewControllerManagedBy(manager).
		For(&Bench{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}, builder.WithPredicates(notCreations)).
		WithOptions(controller.Options{MaxConcurrentReconciles: 16}).
		Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			return ctrl.Result{}, reconcileBench(ctx, manager.GetClient(), request)
		})))
	must(manager.Start(ctrl.SetupSignalHandler()))
}
