package server

import (
	"context"
	"fmt"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/store"
)

// daemonActor stands in the audit trail for whoever runs the daemon.
const daemonActor = "daemon:"

// openAccess opens the tokens and the audit trail. Machines must boot even if neither can be read.
// Among several daemons a store that fails may only be away, so the start fails, and is tried again.
func (s *Server) openAccess(context.Context) (err error) {
	s.access, err = openOrReport(s, accessFile, "only "+TokenFile+" opens the API", func(backend store.Backend) (*access.Keeper, error) {
		return access.Open(backend, s.data.token)
	})
	if err != nil && s.data.etcd != nil {
		return err
	} else if err != nil {
		s.access = access.LockedOut(s.data.token, err)
	}
	openTrail := func(backend store.Backend) (*audit.Trail, error) { return audit.Open(backend, s.config.Log) }
	if s.audit, err = openOrReport(s, auditFile, "there is no audit trail, so changes are refused", openTrail); err != nil && s.data.etcd == nil {
		s.auditUnfit = true
		s.audit, err = openTrail(s.counted(auditFile, &unfitStore{cause: err}))
	}
	return err
}

// endOwn ends the entry of a write of the daemon's own, if that came as far as to be announced.
func endOwn(act *audit.Act, err error) {
	switch {
	case act.ID == "":
	case err != nil:
		act.End(api.AuditFailed)
	default:
		act.End(api.AuditDone)
	}
}

// openOrReport gives open the store called name, and tells the log and the metrics if that is unfit.
func openOrReport[T any](s *Server, name, consequence string, open func(store.Backend) (*T, error)) (*T, error) {
	file, err := s.data.open(name)
	if err == nil {
		var opened *T
		if opened, err = open(s.counted(name, file)); err == nil {
			return opened, nil
		}
	}
	if s.data.etcd != nil {
		return nil, fmt.Errorf("%s: %w", s.data.place(name), err)
	}
	err = fmt.Errorf("%w; mend %s or move it aside, and restart the daemon", err, s.data.path(name))
	s.config.Log.Error(consequence, "error", err)
	s.metrics.StoreUnreadable()
	return nil, err
}

// unfitStore is empty, and takes no write.
type unfitStore struct {
	unwritten
	cause error
}

func (u *unfitStore) Commit(context.Context, uint64, []store.Change) error { return u.cause }
