package controller

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/capi/api/v1alpha1"
)

var nameAndSeries = regexp.MustCompile(`^([^/]+?)-(\d[^/]*)$`)

// profileFor is the profile that stands for an osImage. Machines with the same one share it, and so one pinned release.
func profileFor(spec v1alpha1.FiresteelMachineSpec) *api.Profile {
	profile := &api.Profile{Install: &api.Install{SHA256: spec.OSImageSHA256}, Verbatim: true}
	if strings.HasPrefix(spec.OSImage, "/") || strings.Contains(spec.OSImage, "://") {
		profile.Install.Image = spec.OSImage
	} else {
		parts := append(strings.SplitN(nameAndSeries.ReplaceAllString(spec.OSImage, "$1/$2"), "/", 3), "", "")
		profile.OS = &api.OS{Name: parts[0], Channel: parts[1], Version: parts[2]}
	}
	text, _ := json.Marshal(profile) // it holds nothing that JSON cannot
	profile.Meta = api.Meta{Kind: api.KindProfile, Name: fmt.Sprintf("capi-%.6x", sha256.Sum256(text)), Labels: map[string]string{"made-by": "cluster-api"}}
	return profile
}

// ensureProfile leaves one that is there as it is, since an operator may have added to it.
func ensureProfile(ctx context.Context, daemon *client.Client, spec v1alpha1.FiresteelMachineSpec) (name string, _ error) {
	profile := profileFor(spec)
	_, err := daemon.Get(ctx, api.KindProfile, profile.Name)
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Status != http.StatusNotFound {
		return profile.Name, err
	}
	text, _ := json.Marshal(profile)
	for _, dryRun := range []bool{true, false} { // as for a claim
		if _, err = daemon.Apply(ctx, []client.File{{Name: "osImage", Data: text}}, client.ApplyOptions{DryRun: dryRun}); err != nil {
			return "", aboutOSImage(err)
		}
	}
	return profile.Name, nil
}

// aboutOSImage words the refusal of a profile in the fields that its user has written.
func aboutOSImage(err error) error {
	problem, ok := errors.AsType[*api.Problem](err)
	if !ok || len(problem.Errors) == 0 {
		return err
	}
	switch fault := problem.Errors[0]; fault.Field {
	case "install.sha256":
		problem.Detail = "osImageSHA256: " + fault.Message
	case "os.name":
		problem.Detail = "osImage: " + fault.Message + "; an image starts with /assets/ or http"
	default:
		problem.Detail = "osImage: " + fault.Message
	}
	problem.Errors = nil
	return problem
}

// dropProfile counts on the daemon's refusing to delete one that is in use. One that was edited stays.
func dropProfile(ctx context.Context, daemon *client.Client, spec v1alpha1.FiresteelMachineSpec) {
	if spec.OSImage == "" {
		return
	}
	if stored, err := daemon.Get(ctx, api.KindProfile, profileFor(spec).Name); err == nil && stored.Metadata().Revision == 1 {
		_, _ = daemon.Delete(ctx, api.KindProfile, stored.Metadata().Name, client.DeleteOptions{})
	}
}
