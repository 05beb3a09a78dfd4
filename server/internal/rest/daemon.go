package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/version"
)

func (h *handlers) registerDaemon() {
	ok := func() *file { return &file{plainText, []byte("ok\n")} }
	register(h, anyone, huma.Operation{
		Method: http.MethodGet, Path: "/healthz", OperationID: "health", Summary: "Answer while the daemon runs",
		Responses: fileResponse("text/plain"),
	}, func(context.Context, *struct{}) (*file, error) { return ok(), nil })

	// The API starts to answer only when every listener is open and the inventory is loaded.
	register(h, anyone, huma.Operation{
		Method: http.MethodGet, Path: "/readyz", OperationID: "ready", Summary: "Succeed while the daemon serves every kind of boot",
		Responses: fileResponse("text/plain"),
	}, func(context.Context, *struct{}) (*file, error) {
		select {
		case <-h.Stopping:
			return nil, newProblem(http.StatusServiceUnavailable, "the daemon is shutting down")
		default:
		}
		if cause := h.Unready(); cause != "" {
			return nil, newProblem(http.StatusServiceUnavailable, cause)
		}
		return ok(), nil
	})

	register(h, viewer, huma.Operation{
		Method: http.MethodGet, Path: prefix + "/version", OperationID: "version", Summary: "Say which build the daemon is",
	}, func(context.Context, *struct{}) (*struct{ Body api.Build }, error) {
		return &struct{ Body api.Build }{version.Build()}, nil
	})

	register(h, viewer, huma.Operation{
		Method: http.MethodGet, Path: prefix + "/daemons", OperationID: "list-daemons", Summary: "List the daemons that share the store, the leader first",
	}, func(ctx context.Context, _ *struct{}) (*body[api.List[api.Daemon]], error) {
		return listed(h.Daemons(ctx))
	})
	register(h, viewer, huma.Operation{
		Method: http.MethodGet, Path: prefix + "/checkup", OperationID: "checkup",
		Summary: "Render every profile for its machines, and list what would stop a boot",
	}, func(ctx context.Context, _ *struct{}) (*struct{ Body api.Checkup }, error) {
		checkup, err := h.Inventory.Checkup(ctx)
		checkup.DHCP = h.DHCP
		return &struct{ Body api.Checkup }{checkup}, err
	})
}
