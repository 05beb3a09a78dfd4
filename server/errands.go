package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/rest"
)

// errand is an operator's request that any daemon takes, and only the leader carries out.
type errand struct {
	Machine  string          `json:"machine,omitempty"`
	Power    api.PowerChange `json:"power,omitempty"`
	EndLease netip.Addr      `json:"endLease,omitzero"`
}

type errandReply struct {
	Power   api.PowerState `json:"power,omitempty"`
	Problem *api.Problem   `json:"problem,omitempty"`
}

func (s *Server) setPower(ctx context.Context, machine *api.Machine, change api.PowerChange) (api.PowerState, error) {
	if s.data.etcd == nil {
		return s.driver.SetPower(ctx, machine, change)
	}
	reply, err := s.askLeader(ctx, errand{Machine: machine.Name, Power: change})
	if err == nil {
		s.driver.Saw(machine, reply.Power)
	}
	return reply.Power, err
}

func (s *Server) endLease(ctx context.Context, address netip.Addr) error {
	if s.data.etcd == nil {
		return s.dhcp.EndLease(ctx, address)
	}
	_, err := s.askLeader(ctx, errand{EndLease: address})
	return err
}

func (s *Server) askLeader(ctx context.Context, e errand) (reply errandReply, _ error) {
	request, _ := json.Marshal(e) // it holds nothing that JSON cannot
	answer, err := s.data.etcd.Ask(ctx, request)
	if err == nil {
		err = json.Unmarshal(answer, &reply)
	}
	if err != nil {
		return reply, unavailable(err)
	} else if reply.Problem != nil {
		return reply, reply.Problem
	}
	return reply, nil
}

func unavailable(err error) *api.Problem {
	return inventory.Refuse(http.StatusServiceUnavailable, err.Error())
}

func (s *Server) runErrand(term context.Context, request json.RawMessage) json.RawMessage {
	var e errand
	var reply errandReply
	err := json.Unmarshal(request, &e)
	if err == nil {
		err = s.inventory.Sync(term)
	}
	switch view := s.inventory.View(); {
	case err != nil:
	case e.EndLease.IsValid() && s.leases != nil:
		err = s.dhcp.EndLease(term, e.EndLease)
	case e.Power == "":
		err = errors.New("the leader cannot do this; give every daemon the same release and flags")
	case view.Get(api.KindMachine, e.Machine) == nil:
		reply.Problem = inventory.Refuse(http.StatusNotFound, view.NotFound(api.KindMachine, e.Machine))
	default:
		machine := view.FindMachine(e.Machine)
		var failure error
		if reply.Power, failure = s.driver.SetPower(term, machine, e.Power); failure != nil {
			reply.Problem = rest.BMCProblem(machine, failure)
		}
	}
	if err != nil {
		reply.Problem = unavailable(err)
	}
	answer, _ := json.Marshal(reply) // it holds nothing that JSON cannot
	return answer
}
