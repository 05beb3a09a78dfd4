package bmc

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bmc-toolbox/bmclib/v2"
	"github.com/jacobweinstock/registrar"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/provider"
)

const (
	logoutTime    = 2 * time.Second
	maxListedMACs = 16
)

// session is bmclib in front of exactly one provider. With several, it would repeat a failed change on the next.
type session struct {
	client   *bmclib.Client
	provider provider.Provider
	target   Target
}

// inSession runs an operation in its turn, between a login and a logout.
func (c *control) inSession(ctx context.Context, limit time.Duration, operation func(context.Context, *session) error) error {
	return c.inTurn(ctx, limit, func(ctx context.Context) error {
		if err := c.login.Check(); err != nil {
			return err
		}
		s := &session{provider: c.provider(), target: c.target}
		registry := registrar.NewRegistry()
		registry.Register(s.provider.Name(), s.provider.Name(), nil, nil, s.provider)
		// The provider has the login and a client of its own. bmclib is given one only so that it builds none.
		s.client = bmclib.NewClient("", "", "", "", bmclib.WithRegistry(registry), bmclib.WithHTTPClient(&http.Client{}))
		if err := s.client.Open(ctx); err != nil {
			return err
		}
		defer signOff(ctx, s.client.Close)
		return operation(ctx, s)
	})
}

// signOff frees something on a BMC even after ctx has ended. If that fails, the BMC's own timer will.
func signOff(ctx context.Context, free func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutTime)
	defer cancel()
	_ = free(ctx)
}

// forbidden is the error of a Target's Permit.
type forbidden struct{ error }

func (s *session) askLeave(ctx context.Context) error {
	if s.target.Permit == nil {
		return nil
	}
	if err := s.target.Permit(ctx); err != nil {
		return forbidden{err}
	}
	return nil
}

type macLister interface {
	HostMACs(ctx context.Context, expected []api.MAC) ([]api.MAC, error)
}

// checkMachine refuses a BMC that says it belongs to another machine.
func (s *session) checkMachine(ctx context.Context) error {
	lister, ok := s.provider.(macLister)
	if !ok || s.target.BMC.SkipMACCheck {
		return nil
	}
	reported, err := lister.HostMACs(ctx, s.target.MACs)
	if err != nil || len(reported) == 0 || slices.ContainsFunc(reported, func(mac api.MAC) bool { return slices.Contains(s.target.MACs, mac) }) {
		return err
	}
	return fault.Refused.Errorf("belongs to a host with the MACs %s, but machine %q has %s; the address in bmc.url is mistyped, or macs lacks an onboard port (bmc.skipMACCheck turns this check off)",
		listMACs(reported), s.target.Machine, listMACs(s.target.MACs))
}

func listMACs(macs []api.MAC) string {
	var texts []string
	for _, mac := range macs[:min(len(macs), maxListedMACs)] {
		texts = append(texts, mac.String())
	}
	if len(macs) > maxListedMACs {
		texts = append(texts, "and more")
	}
	return strings.Join(texts, ", ")
}
