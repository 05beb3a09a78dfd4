package rpc

import (
	"context"
	"net"
	"path"
	"regexp"
	"strings"

	"google.golang.org/grpc"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/serverpb"
)

// Reads are listed, and not writes, so that a new method is in the trail.
var readMethod = regexp.MustCompile(`^Select|(Get|List)$`)

// audited lets a write go ahead only once the trail, if there is one, tells of it.
func (s *Server) audited(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	method := path.Base(info.FullMethod)
	if s.audit == nil || readMethod.MatchString(method) {
		return handle(ctx, request)
	}
	address, name := clientOf(ctx)
	address, _, _ = net.SplitHostPort(address)
	act := s.audit(api.AuditEntry{
		Who: "matchbox:" + name, Address: address, Action: method,
		Kind: "Matchbox" + strings.TrimSuffix(strings.TrimSuffix(method, "Put"), "Delete"), Name: nameIn(request),
	})
	if err := act.Announce(); err != nil {
		return nil, err
	}
	outcome := api.AuditFailed
	defer func() { act.End(outcome) }()
	response, err := handle(ctx, request)
	if err == nil {
		outcome = api.AuditDone
	}
	return response, err
}

func nameIn(request any) string {
	switch request := request.(type) {
	case *serverpb.GroupPutRequest:
		return request.GetGroup().GetId()
	case *serverpb.ProfilePutRequest:
		return request.GetProfile().GetId()
	case interface{ GetId() string }:
		return request.GetId()
	case interface{ GetName() string }:
		return request.GetName()
	}
	return ""
}
