package rpc

import (
	"context"

	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/rpcpb"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/serverpb"
)

type ignition struct {
	rpcpb.UnimplementedIgnitionServer
	store
}

func (s ignition) IgnitionPut(ctx context.Context, request *serverpb.IgnitionPutRequest) (*serverpb.IgnitionPutResponse, error) {
	err := s.folder.Write(folder.Ignition, request.GetName(), request.GetConfig())
	return &serverpb.IgnitionPutResponse{}, s.logged(ctx, "stored a Matchbox Ignition template", request.GetName(), err)
}

func (s ignition) IgnitionGet(_ context.Context, request *serverpb.IgnitionGetRequest) (*serverpb.IgnitionGetResponse, error) {
	config, err := s.folder.Read(folder.Ignition, request.GetName())
	return &serverpb.IgnitionGetResponse{Config: config}, err
}

func (s ignition) IgnitionDelete(ctx context.Context, request *serverpb.IgnitionDeleteRequest) (*serverpb.IgnitionDeleteResponse, error) {
	err := s.folder.Delete(folder.Ignition, request.GetName())
	return &serverpb.IgnitionDeleteResponse{}, s.logged(ctx, "deleted a Matchbox Ignition template", request.GetName(), err)
}

type generic struct {
	rpcpb.UnimplementedGenericServer
	store
}

func (s generic) GenericPut(ctx context.Context, request *serverpb.GenericPutRequest) (*serverpb.GenericPutResponse, error) {
	err := s.folder.Write(folder.Generic, request.GetName(), request.GetConfig())
	return &serverpb.GenericPutResponse{}, s.logged(ctx, "stored a Matchbox generic template", request.GetName(), err)
}

func (s generic) GenericGet(_ context.Context, request *serverpb.GenericGetRequest) (*serverpb.GenericGetResponse, error) {
	config, err := s.folder.Read(folder.Generic, request.GetName())
	return &serverpb.GenericGetResponse{Config: config}, err
}

func (s generic) GenericDelete(ctx context.Context, request *serverpb.GenericDeleteRequest) (*serverpb.GenericDeleteResponse, error) {
	err := s.folder.Delete(folder.Generic, request.GetName())
	return &serverpb.GenericDeleteResponse{}, s.logged(ctx, "deleted a Matchbox generic template", request.GetName(), err)
}
