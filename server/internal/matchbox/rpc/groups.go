package rpc

import (
	"context"

	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/rpcpb"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/serverpb"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/storagepb"
)

type groups struct {
	rpcpb.UnimplementedGroupsServer
	store
}

func (s groups) GroupPut(ctx context.Context, request *serverpb.GroupPutRequest) (*serverpb.GroupPutResponse, error) {
	g := request.GetGroup()
	err := s.folder.PutGroup(folder.Group{ID: g.GetId(), Name: g.GetName(), Profile: g.GetProfile(), Selector: g.GetSelector(), Metadata: g.GetMetadata()})
	return &serverpb.GroupPutResponse{}, s.logged(ctx, "stored a Matchbox group", g.GetId(), err)
}

func (s groups) GroupGet(_ context.Context, request *serverpb.GroupGetRequest) (*serverpb.GroupGetResponse, error) {
	group, err := s.folder.Group(request.GetId())
	if err != nil {
		return nil, err
	}
	return &serverpb.GroupGetResponse{Group: groupMessage(group)}, nil
}

func (s groups) GroupDelete(ctx context.Context, request *serverpb.GroupDeleteRequest) (*serverpb.GroupDeleteResponse, error) {
	err := s.folder.DeleteGroup(request.GetId())
	return &serverpb.GroupDeleteResponse{}, s.logged(ctx, "deleted a Matchbox group", request.GetId(), err)
}

func (s groups) GroupList(context.Context, *serverpb.GroupListRequest) (*serverpb.GroupListResponse, error) {
	entries, _ := s.folder.Groups() // the folder logs what it skips
	response := &serverpb.GroupListResponse{}
	for _, entry := range entries {
		response.Groups = append(response.Groups, groupMessage(&entry.Group))
	}
	return response, nil
}

func groupMessage(g *folder.Group) *storagepb.Group {
	return &storagepb.Group{Id: g.ID, Name: g.Name, Profile: g.Profile, Selector: g.Selector, Metadata: g.Metadata}
}
