package rest

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/listing"
)

type revisionInput struct {
	Named
	Revision uint64 `path:"revision" minimum:"1"`
}

type diffInput struct {
	Named
	From uint64 `query:"from" doc:"The default is the revision before to."`
	To   uint64 `query:"to" doc:"The default is the latest revision."`
}

type rollbackInput struct {
	Named
	Confirmable
	Rehearsable
	To uint64 `query:"to" doc:"The default is the revision before the latest."`
}

func (h *handlers) registerHistory() {
	operation := func(method, path, id, summary string) huma.Operation {
		return huma.Operation{Method: method, Path: prefix + "/profiles/{name}" + path, OperationID: id, Summary: summary, Tags: []string{api.KindProfile.Plural()}}
	}
	diff := operation(http.MethodGet, "/diff", "diff-profile", "Compare two revisions of a profile")
	diff.Responses = fileResponse("text/plain")
	register(h, viewer, operation(http.MethodGet, "/revisions", "list-revisions", "List the revisions of a profile, oldest first"), h.revisions)
	register(h, viewer, operation(http.MethodGet, "/revisions/{revision}", "get-revision", "Get a profile as it was"), h.revision)
	register(h, viewer, diff, h.diff)
	register(h, admin, operation(http.MethodPost, "/rollback", "roll-back-profile", "Make a new revision that is the same as an earlier one"), h.rollback)
}

func (h *handlers) revisions(_ context.Context, input *Named) (*body[api.List[api.Revision]], error) {
	view := h.Inventory.View()
	history, err := view.History(input.Name)
	if err != nil {
		return nil, err
	}
	machines := map[uint64]int{}
	for machine := range view.Machines() {
		if running := h.Explainer.Running(view, machine); running != nil && strings.EqualFold(running.Profile, input.Name) {
			machines[running.Revision]++
		}
	}
	revisions := history.Revisions()
	for i := range revisions {
		revisions[i].Machines = machines[revisions[i].Revision]
	}
	return listed(revisions, nil)
}

func (h *handlers) revision(_ context.Context, input *revisionInput) (*body[*api.Profile], error) {
	history, err := h.Inventory.View().History(input.Name)
	if err != nil {
		return nil, err
	}
	entry, err := history.Get(input.Revision)
	if err != nil {
		return nil, err
	}
	return &body[*api.Profile]{h.Lister.Show(listing.Item{Entry: entry}).(*api.Profile)}, nil
}

// twoRevisions takes 0 for the defaults: the latest, and the one before the later.
func (h *handlers) twoRevisions(name string, from, to uint64) (earlier, later *inventory.Entry, err error) {
	history, err := h.Inventory.View().History(name)
	if err != nil {
		return nil, nil, err
	}
	if later, err = history.Get(to); err != nil {
		return nil, nil, err
	}
	earlier, err = history.Earlier(from, later)
	return earlier, later, err
}

func (h *handlers) diff(_ context.Context, input *diffInput) (*file, error) {
	from, to, err := h.twoRevisions(input.Name, input.From, input.To)
	if err != nil {
		return nil, err
	}
	return &file{plainText, []byte(inventory.Diff(from, to))}, nil
}

func (h *handlers) rollback(ctx context.Context, input *rollbackInput) (*body[api.Result], error) {
	wanted, latest, err := h.twoRevisions(input.Name, input.To, 0)
	if err != nil {
		return nil, err
	}
	result, _, err := h.write(ctx, inventory.Write{
		Apply: []*manifest.Document{{Resource: wanted.Resource}}, DryRun: input.DryRun,
		Require: Conditional{IfMatch: etag(latest)}.require(api.KindProfile, input.Name),
	}, input.Confirmable)
	return &body[api.Result]{result}, err
}
