package rpc

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/rpcpb"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/serverpb"
)

// Clients may compare these texts.
var (
	errNoGroup   = status.Error(codes.NotFound, "matchbox: No matching Group")
	errNoProfile = status.Error(codes.NotFound, "matchbox: No matching Profile")
)

// selection takes labels as they come: as in Matchbox, only HTTP puts a MAC into its normal spelling.
type selection struct {
	rpcpb.UnimplementedSelectServer
	store
}

func (s selection) SelectGroup(_ context.Context, request *serverpb.SelectGroupRequest) (*serverpb.SelectGroupResponse, error) {
	entry := s.folder.Select(request.GetLabels())
	if entry == nil {
		return nil, errNoGroup
	}
	return &serverpb.SelectGroupResponse{Group: groupMessage(&entry.Group)}, nil
}

func (s selection) SelectProfile(_ context.Context, request *serverpb.SelectProfileRequest) (*serverpb.SelectProfileResponse, error) {
	entry := s.folder.Select(request.GetLabels())
	if entry == nil {
		return nil, errNoGroup
	}
	profile, err := s.folder.Profile(entry.Profile)
	if err != nil {
		s.log.Warn("cannot read the profile of a Matchbox group", "group", entry.File, "error", err)
		return nil, errNoProfile
	}
	return &serverpb.SelectProfileResponse{Profile: profileMessage(profile)}, nil
}
