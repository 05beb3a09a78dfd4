package server

import (
	"context"
	"fmt"

	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/store"
)

// openAccess opens the tokens.
func (s *Server) openAccess(context.Context) (err error) {
	s.access, err = openOrLockOut(s, accessFile, "only "+TokenFile+" opens the API", func(backend store.Backend) (*access.Keeper, error) {
		return access.Open(backend, s.data.token)
	})
	return err
}

// openOrLockOut gives open the store called name. If that is unfit, open gets an empty one that takes no write,
// since machines must boot all the same.
func openOrLockOut[T any](s *Server, name, consequence string, open func(store.Backend) (*T, error)) (*T, error) {
	file, err := s.data.open(name)
	if err == nil {
		var opened *T
		if opened, err = open(s.counted(name, file)); err == nil {
			return opened, nil
		}
	}
	err = fmt.Errorf("%w; mend %s or move it aside, and restart the daemon", err, s.data.path(name))
	s.config.Log.Error(consequence, "error", err)
	return open(s.counted(name, unfitStore{err}))
}

type unfitStore struct{ cause error }

func (unfitStore) Load(func(store.Record) error) (uint64, error) { return 0, nil }
func (u unfitStore) Commit(uint64, []store.Change) error         { return u.cause }
