package rpc

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/serverpb"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/storagepb"
)

func compact(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	Must(t, json.Compact(&out, []byte(text)))
	return out.String()
}

// byName returns the puts, gets and deletes of all four kinds.
func (s *site) byName(t *testing.T, name string) (puts, gets, deletes []func() error) {
	ctx, secret := t.Context(), []byte(`{"password":"hunter2"}`)
	group := &storagepb.Group{Id: name, Profile: "p", Metadata: secret}
	profile := &storagepb.Profile{Id: name, Boot: &storagepb.NetBoot{Args: []string{"hunter2"}}}
	puts = []func() error{
		func() error { return errorOf(s.GroupPut(ctx, &serverpb.GroupPutRequest{Group: group})) },
		func() error { return errorOf(s.ProfilePut(ctx, &serverpb.ProfilePutRequest{Profile: profile})) },
		func() error {
			return errorOf(s.IgnitionPut(ctx, &serverpb.IgnitionPutRequest{Name: name, Config: secret}))
		},
		func() error {
			return errorOf(s.GenericPut(ctx, &serverpb.GenericPutRequest{Name: name, Config: secret}))
		},
	}
	gets = []func() error{
		func() error { return errorOf(s.GroupGet(ctx, &serverpb.GroupGetRequest{Id: name})) },
		func() error { return errorOf(s.ProfileGet(ctx, &serverpb.ProfileGetRequest{Id: name})) },
		func() error { return errorOf(s.IgnitionGet(ctx, &serverpb.IgnitionGetRequest{Name: name})) },
		func() error { return errorOf(s.GenericGet(ctx, &serverpb.GenericGetRequest{Name: name})) },
	}
	deletes = []func() error{
		func() error { return errorOf(s.GroupDelete(ctx, &serverpb.GroupDeleteRequest{Id: name})) },
		func() error { return errorOf(s.ProfileDelete(ctx, &serverpb.ProfileDeleteRequest{Id: name})) },
		func() error { return errorOf(s.IgnitionDelete(ctx, &serverpb.IgnitionDeleteRequest{Name: name})) },
		func() error { return errorOf(s.GenericDelete(ctx, &serverpb.GenericDeleteRequest{Name: name})) },
	}
	return puts, gets, deletes
}

func TestWhatIsAbsentCanBeDeletedButNotRead(t *testing.T) {
	s := newSite(t)
	puts, gets, deletes := s.byName(t, "node7")
	for i := range puts {
		Must(t, deletes[i]()) // not even its subfolder is there
		Must(t, puts[i]())
		Must(t, gets[i]())
		Must(t, deletes[i]())
		Must(t, deletes[i]())
		failsWith(t, gets[i](), codes.Unknown, "node7", "no such file")
	}
	for _, kind := range []string{"group", "profile", "Ignition template", "generic template"} {
		Contains(t, s.log.String(), `"stored a Matchbox `+kind+`" name=node7 from=127.0.0.1:`, `"deleted a Matchbox `+kind+`" name=node7`)
	}
	Contains(t, s.log.String(), `client="firesteel client"`)
	Lacks(t, s.log.String(), "hunter2", "WARN")
}

func TestNoNameLeavesItsSubfolder(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"/x", "/x.json", "/data/x", "/data/x.json"} {
		WriteFile(t, s.root+name, `{"id":"x"}`)
	}
	for _, kind := range []string{"/groups", "/profiles", "/ignition", "/generic"} {
		Must(t, os.MkdirAll(s.data+kind+"/a", 0o755))
		Must(t, os.Symlink(s.root, s.data+kind+"/out"))
		Must(t, os.Symlink("..", s.data+kind+"/up"))
		Must(t, os.Symlink("../x", s.data+kind+"/link"))
		Must(t, os.Symlink("../x.json", s.data+kind+"/link.json"))
	}
	before := files(t, s.root)
	for _, name := range []string{"", "../x", "../../x", "a/../../x", "out/x", "out/new/x", "up/x", "x\x00"} {
		puts, gets, deletes := s.byName(t, name)
		for i := range puts {
			failsWith(t, puts[i](), codes.Unknown)
			failsWith(t, deletes[i](), codes.Unknown)
			if strings.Contains(name, "..") {
				failsWith(t, gets[i](), codes.Unknown)
			}
		}
	}
	puts, _, deletes := s.byName(t, "link") // the link is replaced, not what it leads to
	for i := range puts {
		Must(t, puts[i]())
		Must(t, deletes[i]())
	}
	if after := files(t, s.root); !maps.Equal(after, before) {
		t.Errorf("the files are now %q", after)
	}
	Equal(t, "a folder was made outside", errorOf(os.Stat(s.root+"/new")) == nil, false)
}

func TestBadRequestsStoreNothing(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	for want, group := range map[string]*storagepb.Group{
		"not the id of a group": nil,
		"needs a profile":       {Id: "g"},
		"be a JSON object":      {Id: "g", Profile: "p", Metadata: []byte(`["hunter2"]`)},
		"metadata":              {Id: "g", Profile: "p", Metadata: []byte(`{hunter2`)},
	} {
		failsWith(t, errorOf(s.GroupPut(ctx, &serverpb.GroupPutRequest{Group: group})), codes.Unknown, want)
		Contains(t, s.log.String(), want)
	}
	failsWith(t, errorOf(s.ProfilePut(ctx, &serverpb.ProfilePutRequest{})), codes.Unknown, "needs an id")
	failsWith(t, errorOf(s.GenericPut(ctx, &serverpb.GenericPutRequest{Name: "big", Config: make([]byte, 4<<20)})), codes.ResourceExhausted)
	Equal(t, "files", len(files(t, s.data)), 0)
	Lacks(t, s.log.String(), "stored", "panic", "hunter2")
}

func TestListsSkipBrokenFilesAndAlwaysHaveBoot(t *testing.T) {
	s := newSite(t)
	for _, kind := range []string{"/groups/", "/profiles/"} {
		WriteFile(t, s.data+kind+"a.json", `{`)
		WriteFile(t, s.data+kind+"b.json", `{"id":"b"}`)
	}
	groups, err := s.GroupList(t.Context(), &serverpb.GroupListRequest{})
	Must(t, err)
	profiles, err := s.ProfileList(t.Context(), &serverpb.ProfileListRequest{})
	Must(t, err)
	if len(groups.Groups) != 1 || len(profiles.Profiles) != 1 || profiles.Profiles[0].Boot == nil {
		t.Errorf("got %v and %v", groups, profiles)
	}
	Contains(t, s.log.String(), "groups/a.json", "profiles/a.json")
}

func TestSelect(t *testing.T) {
	s := newSite(t)
	WriteFile(t, s.data+"/groups/a.json", `{"id":"a","profile":"p","selector":{"mac":"52-54-00-AA-00-01"}}`)
	WriteFile(t, s.data+"/groups/b.json", `{"id":"b","profile":"gone","selector":{"mac":"52:54:00:aa:00:01","os":"new"}}`)
	WriteFile(t, s.data+"/profiles/p.json", `{"id":"p"}`)
	const noGroup, noProfile = "NotFound matchbox: No matching Group", "NotFound matchbox: No matching Profile"
	outcome := func(id string, err error) string {
		if err != nil {
			return status.Code(err).String() + " " + status.Convert(err).Message()
		}
		return id
	}
	for _, c := range []struct {
		labels         map[string]string
		group, profile string
	}{
		{nil, noGroup, noGroup},
		{map[string]string{"mac": "52:54:00:aa:00:01"}, "a", "p"},
		{map[string]string{"mac": "52-54-00-AA-00-01"}, noGroup, noGroup},
		{map[string]string{"mac": "52:54:00:aa:00:01", "os": "new"}, "b", noProfile},
	} {
		group, err := s.SelectGroup(t.Context(), &serverpb.SelectGroupRequest{Labels: c.labels})
		Equal(t, "group", outcome(group.GetGroup().GetId(), err), c.group)
		profile, err := s.SelectProfile(t.Context(), &serverpb.SelectProfileRequest{Labels: c.labels})
		Equal(t, "profile", outcome(profile.GetProfile().GetId(), err), c.profile)
	}
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	s := newSite(t, func(config *Config) { config.Folder = nil })
	for range 2 {
		failsWith(t, errorOf(s.GroupGet(t.Context(), &serverpb.GroupGetRequest{Id: "g"})), codes.Unknown, "internal error")
	}
	Contains(t, s.log.String(), "panicked", "/rpcpb.Groups/GroupGet", "nil pointer")
}
