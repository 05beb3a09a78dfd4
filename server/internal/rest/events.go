package rest

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/timeline"
)

// EventRange selects events.
type EventRange struct {
	After string `query:"after" pattern:"^[0-9]{1,19}$" doc:"The next of an earlier reply. Without it, the latest events."`
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"10000"`
	Wait  int    `query:"wait" minimum:"0" maximum:"60" doc:"Seconds to wait if there is no event yet."`
}

type machineEventsInput struct {
	Named
	EventRange
}

type eventList = body[api.List[api.Event]]

func (h *handlers) registerEvents() {
	register(h, viewer, huma.Operation{
		Method: http.MethodGet, Path: prefix + "/events", OperationID: "list-event", Summary: "List the latest events of all MACs",
	}, func(ctx context.Context, input *EventRange) (*eventList, error) {
		return h.events(ctx, *input, h.Timeline.Recent), nil
	})
	register(h, viewer, huma.Operation{
		Method: http.MethodGet, Path: prefix + "/machines/{name}/events", OperationID: "list-machine-event",
		Summary: "List the events of a machine, or of an unknown MAC", Tags: []string{api.KindMachine.Plural()},
	}, h.machineEvents)
}

func (h *handlers) machineEvents(ctx context.Context, input *machineEventsInput) (*eventList, error) {
	view := h.Inventory.View()
	mac, err := h.findMAC(view, input.Name)
	if err != nil {
		return nil, err
	}
	macs := []api.MAC{mac}
	if machine := view.Owner(mac); machine != nil {
		macs = machine.MACs
	}
	return h.events(ctx, input.EventRange, func(after uint64) []*timeline.Event {
		events := h.Timeline.Of(macs)
		slices.SortFunc(events, func(a, b *timeline.Event) int { return cmp.Compare(a.ID, b.ID) })
		return timeline.After(events, after)
	}), nil
}

func (h *handlers) events(ctx context.Context, wanted EventRange, since func(after uint64) []*timeline.Event) *eventList {
	after, _ := strconv.ParseUint(wanted.After, 10, 64) // 0 if it is not given
	ctx, cancel := context.WithTimeout(ctx, time.Duration(wanted.Wait)*time.Second)
	defer cancel()
	var events []*timeline.Event
	for {
		changed := h.Timeline.Changed()
		if events = since(after); len(events) > 0 || ctx.Err() != nil {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-h.Stopping:
			cancel()
		}
	}
	if wanted.After == "" {
		events = events[max(0, len(events)-wanted.Limit):]
	}
	if events = events[:min(len(events), wanted.Limit)]; len(events) > 0 {
		after = events[len(events)-1].ID
	}
	h.Timeline.Sort(events)
	return &eventList{api.List[api.Event]{Items: timeline.Public(events), Next: strconv.FormatUint(after, 10)}}
}
