package rpc

import (
	"context"

	"github.com/firesteel/firesteel/server/internal/matchbox/folder"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/rpcpb"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/serverpb"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/storagepb"
)

type profiles struct {
	rpcpb.UnimplementedProfilesServer
	store
}

func (s profiles) ProfilePut(ctx context.Context, request *serverpb.ProfilePutRequest) (*serverpb.ProfilePutResponse, error) {
	p := request.GetProfile()
	profile := folder.Profile{ID: p.GetId(), Name: p.GetName(), IgnitionID: p.GetIgnitionId(), CloudID: p.GetCloudId(), GenericID: p.GetGenericId()}
	if boot := p.GetBoot(); boot != nil {
		profile.Boot = &folder.Boot{Kernel: boot.GetKernel(), Initrd: boot.GetInitrd(), Args: boot.GetArgs()}
	}
	err := s.folder.PutProfile(profile)
	return &serverpb.ProfilePutResponse{}, s.logged(ctx, "stored a Matchbox profile", profile.ID, err)
}

func (s profiles) ProfileGet(_ context.Context, request *serverpb.ProfileGetRequest) (*serverpb.ProfileGetResponse, error) {
	profile, err := s.folder.Profile(request.GetId())
	if err != nil {
		return nil, err
	}
	return &serverpb.ProfileGetResponse{Profile: profileMessage(profile)}, nil
}

func (s profiles) ProfileDelete(ctx context.Context, request *serverpb.ProfileDeleteRequest) (*serverpb.ProfileDeleteResponse, error) {
	err := s.folder.DeleteProfile(request.GetId())
	return &serverpb.ProfileDeleteResponse{}, s.logged(ctx, "deleted a Matchbox profile", request.GetId(), err)
}

func (s profiles) ProfileList(context.Context, *serverpb.ProfileListRequest) (*serverpb.ProfileListResponse, error) {
	readable, broken := s.folder.Profiles()
	for _, err := range broken {
		s.log.Warn("skipping a Matchbox profile", "error", err)
	}
	response := &serverpb.ProfileListResponse{}
	for _, profile := range readable {
		response.Profiles = append(response.Profiles, profileMessage(profile))
	}
	return response, nil
}

// profileMessage always has boot, since the Terraform provider crashes without it.
func profileMessage(p *folder.Profile) *storagepb.Profile {
	boot := &storagepb.NetBoot{}
	if p.Boot != nil {
		boot.Kernel, boot.Initrd, boot.Args = p.Boot.Kernel, p.Boot.Initrd, p.Boot.Args
	}
	return &storagepb.Profile{Id: p.ID, Name: p.Name, IgnitionId: p.IgnitionID, CloudId: p.CloudID, Boot: boot, GenericId: p.GenericID}
}
