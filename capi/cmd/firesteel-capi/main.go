// Command firesteel-capi is firesteel's Cluster API infrastructure provider.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/firesteel/firesteel/capi/api/v1alpha1"
	"github.com/firesteel/firesteel/capi/internal/controller"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "firesteel-capi:", err)
		os.Exit(1)
	}
}

func run() error {
	options := manager.Options{Scheme: runtime.NewScheme(), LeaderElectionID: "firesteel-capi", LeaderElectionReleaseOnCancel: true}
	settings := controller.Config{Daemon: new(controller.Daemon)}
	flag.StringVar(&settings.Daemon.Folder, "credentials", "/etc/firesteel-capi", "the `folder` with the files server and token, and fingerprint or ca.crt")
	flag.DurationVar(&settings.Poll, "poll-interval", 10*time.Second, "how often the daemon is asked about work under way")
	namespace := flag.String("namespace", "", "the only `namespace` to watch; the default is all")
	flag.BoolVar(&options.LeaderElection, "leader-elect", false, "work only while no other copy does")
	flag.StringVar(&options.LeaderElectionNamespace, "leader-election-namespace", "", "the `namespace` of the lease; the default is the pod's")
	flag.StringVar(&options.HealthProbeBindAddress, "health-addr", "127.0.0.1:9440", "the `address` of /healthz and /readyz, or 0 for none")
	flag.StringVar(&options.Metrics.BindAddress, "metrics-addr", "0", "the `address` of /metrics, which has no login, or 0 for none")
	if flag.Parse(); flag.NArg() > 0 || settings.Poll <= 0 {
		return errors.New("it takes only flags, and a --poll-interval above 0; see --help")
	}
	logger := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	if *namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{*namespace: {}}
	}
	kubernetes, err := config.GetConfig()
	if err := errors.Join(err, corev1.AddToScheme(options.Scheme), clusterv1.AddToScheme(options.Scheme), v1alpha1.AddToScheme(options.Scheme)); err != nil {
		return err
	}
	m, err := manager.New(kubernetes, options)
	if err != nil {
		return err
	}
	if err := errors.Join(controller.Add(m, settings), m.AddHealthzCheck("ping", healthz.Ping), m.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return m.Start(signals.SetupSignalHandler())
}
