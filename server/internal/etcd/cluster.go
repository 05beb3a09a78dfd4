// Package etcd keeps a site's stores in etcd, and elects the leader of its daemons there. docs/architecture.md has the keys.
package etcd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/firesteel/firesteel/internal/wait"
	"github.com/firesteel/firesteel/server/internal/synced"
)

// Config is the way to a cluster.
type Config struct {
	Address
	Certificates   *tls.Config // is used with Address.TLS
	User, Password string
	Log            *slog.Logger
}

// Cluster is a connection to etcd, for the site under one prefix. It is safe for concurrent use.
type Cluster struct {
	config    Config
	client    *clientv3.Client
	lastCause atomic.Pointer[string] // of a failed call; the client's own error is only that time ran out

	// These are set by Attach.
	site   *Site
	stores map[string]*Store

	looks   looks
	refusal atomic.Pointer[error]
	term    atomic.Pointer[term]
	closed  context.Context
	close   context.CancelFunc
	running sync.WaitGroup
}

// Connect logs in, if there is a user.
func Connect(ctx context.Context, config Config) (*Cluster, error) {
	c := &Cluster{config: config, looks: looks{wanted: make(chan struct{}, 1)}}
	c.closed, c.close = context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, c.close)()
	settings := clientv3.Config{
		Endpoints: config.Members, Username: config.User, Password: config.Password, Context: c.closed, Logger: zap.NewNop(),
		DialTimeout: 5 * time.Second, MaxCallSendMsgSize: math.MaxInt32,
		// The timeout is TCP's too, so a member that is cut off is left within seconds.
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 2 * time.Second,
		DialOptions: []grpc.DialOption{
			grpc.WithNoProxy(), grpc.WithChainUnaryInterceptor(c.noteCause),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: time.Second}, MinConnectTimeout: 3 * time.Second,
			}),
		},
	}
	if config.TLS {
		settings.TLS = cmp.Or(config.Certificates, new(tls.Config))
	}
	var err error
	if c.client, err = clientv3.New(settings); err != nil {
		c.close()
		return nil, cmp.Or(ctx.Err(), c.worded(err))
	}
	return c, nil
}

// Close ends the connection, and every store's.
func (c *Cluster) Close() {
	c.close()
	c.running.Wait()
	c.client.Close()
}

func (c *Cluster) String() string { return c.config.String() }

func (c *Cluster) key(name string) string { return c.config.Prefix + "/" + name }

func (c *Cluster) noteCause(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if err == nil {
		c.lastCause.Store(nil)
	} else if cause := status.Convert(err).Message(); isPassing(err) && !errors.Is(ctx.Err(), context.Canceled) {
		c.lastCause.Store(&cause)
	}
	return err
}

// The first tries are short, since the next goes to another member. The later ones are only for members that are
// connected: after an election, etcd 3.4 may sit on a read for 7 s.
var tryLimits = [...]time.Duration{time.Second, time.Second, time.Second, 2 * time.Second, 2 * time.Second, 2 * time.Second, 3 * time.Second}

const triesUnconnected = 4

// try makes a call that may be repeated, until etcd gives a lasting answer. Each try has extra time for large work.
func try[T any](ctx context.Context, c *Cluster, extra time.Duration, call func(context.Context) (T, error)) (reply T, err error) {
	const pause = 100 * time.Millisecond
	for i, limit := range tryLimits {
		if i >= triesUnconnected && c.client.ActiveConnection().GetState() != connectivity.Ready {
			break
		}
		for end := time.Now().Add(limit); time.Now().Before(end); wait.For(ctx, pause) {
			limited, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), limit+extra)
			reply, err = call(limited)
			if cancel(); err != nil && ctx.Err() != nil {
				return reply, context.Cause(ctx)
			} else if !isPassing(err) || c.closed.Err() != nil {
				return reply, c.worded(err)
			}
		}
	}
	return reply, c.worded(err)
}

func (c *Cluster) get(ctx context.Context, key string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return try(ctx, c, 0, func(ctx context.Context) (*clientv3.GetResponse, error) { return c.client.Get(ctx, key, options...) })
}

// txn is for one whose conditions keep a repeat from doing harm.
func (c *Cluster) txn(ctx context.Context, extra time.Duration, conditions []clientv3.Cmp, then ...clientv3.Op) (*clientv3.TxnResponse, error) {
	return try(ctx, c, extra, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return c.client.Txn(ctx).If(conditions...).Then(then...).Commit()
	})
}

// isPassing reports whether err may be gone at the next try. A write that gets such an error may yet be made.
func isPassing(err error) bool {
	code := status.Code(err)
	if known, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = known.Code()
	}
	switch code {
	case codes.OK:
		return false
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Unknown, codes.Internal:
		return true
	}
	return errors.Is(err, rpctypes.ErrTooManyRequests) || errors.Is(err, rpctypes.ErrInvalidAuthToken) || errors.Is(err, rpctypes.ErrAuthOldRevision)
}

// worded gives an error its cause, and the way out.
func (c *Cluster) worded(err error) error {
	switch {
	case isPassing(err):
		return fmt.Errorf("%w (%s)", synced.ErrUnreachable, c.cause(err))
	case errors.Is(err, rpctypes.ErrNoSpace):
		return errors.New("etcd is full; compact and defragment it, run `etcdctl alarm disarm`, and set its --auto-compaction-retention")
	case errors.Is(err, rpctypes.ErrAuthFailed):
		return fmt.Errorf("etcd refuses the user %q or its password; check --store-user and --store-password-file, which is read at the start", c.config.User)
	case errors.Is(err, rpctypes.ErrUserEmpty):
		return errors.New("etcd wants a login; pass --store-user and --store-password-file, or --store-cert and --store-key")
	case errors.Is(err, rpctypes.ErrPermissionDenied):
		return fmt.Errorf("etcd denies this user; run `etcdctl role grant-permission ROLE --prefix readwrite %s/` for its role", c.config.Prefix)
	}
	return err
}
