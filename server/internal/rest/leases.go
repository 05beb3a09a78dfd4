package rest

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/inventory"
)

type leasesInput struct {
	Of    string `query:"of" maxLength:"253" doc:"Only the leases of this address, MAC or machine."`
	After string `query:"after" doc:"The next of the page before."`
	Limit int    `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
}

func (h *handlers) registerLeases() {
	register(h, viewer, huma.Operation{
		Method: http.MethodGet, Path: prefix + "/leases", OperationID: "list-leases", Summary: "List the addresses that --dhcp server has given out",
		Tags: []string{"leases"}, Errors: []int{http.StatusNotFound, http.StatusConflict},
	}, h.listLeases)
	register(h, operator, huma.Operation{
		Method: http.MethodDelete, Path: prefix + "/leases/{address}", OperationID: "delete-lease", Summary: "Free an address whose client has gone",
		Tags: []string{"leases"}, Errors: []int{http.StatusNotFound, http.StatusConflict},
	}, h.deleteLease)
}

const noLeases = "this daemon gives no leases, since it runs without --dhcp server; the site's DHCP server has them"

type leaseInput struct {
	Address string `path:"address" maxLength:"45"`
}

func (h *handlers) deleteLease(ctx context.Context, input *leaseInput) (*struct{}, error) {
	if h.Leases == nil {
		return nil, newProblem(http.StatusConflict, noLeases)
	}
	for _, lease := range h.Leases() {
		if lease.Address.String() != input.Address {
			continue
		}
		if err := h.EndLease(ctx, lease.Address); err != nil {
			return nil, newProblem(http.StatusServiceUnavailable, "the end of the lease could not be stored: "+err.Error())
		}
		h.Log.Info("deleted a lease", "address", lease.Address, "client", lease.MAC)
		return &struct{}{}, nil
	}
	return nil, newProblem(http.StatusNotFound, fmt.Sprintf("there is no lease of %q", input.Address))
}

func (h *handlers) listLeases(_ context.Context, input *leasesInput) (*body[api.List[api.Lease]], error) {
	if h.Leases == nil {
		return nil, newProblem(http.StatusConflict, noLeases)
	}
	after, err := netip.ParseAddr(input.After)
	if err != nil && input.After != "" {
		return nil, newProblem(http.StatusBadRequest, "after is not the next of an earlier page")
	}
	view := h.Inventory.View()
	wanted, err := leaseFilter(view, strings.TrimSpace(input.Of))
	if err != nil {
		return nil, err
	}
	page := api.List[api.Lease]{Items: []api.Lease{}}
	for _, lease := range h.Leases() {
		if machine := view.Owner(lease.MAC); machine != nil {
			lease.Machine, lease.Reserved = machine.Name, machine.Address == lease.Address
		}
		if !after.Less(lease.Address) || !wanted(lease) {
			continue
		}
		if len(page.Items) == input.Limit {
			page.Next = page.Items[input.Limit-1].Address.String()
			break
		}
		page.Items = append(page.Items, lease)
	}
	return &body[api.List[api.Lease]]{page}, nil
}

func leaseFilter(view *inventory.View, of string) (func(api.Lease) bool, error) {
	if address, _ := netip.ParseAddr(of); address.IsValid() || of == "" {
		return func(lease api.Lease) bool { return of == "" || lease.Address == address }, nil
	}
	if entry := view.Get(api.KindMachine, of); entry != nil {
		return func(lease api.Lease) bool { return lease.Machine == entry.Resource.Metadata().Name }, nil
	}
	if mac, err := api.ParseMAC(of); err == nil {
		return func(lease api.Lease) bool { return lease.MAC == mac }, nil
	}
	return nil, newProblem(http.StatusNotFound, "want an address, a MAC or a machine, and "+view.NotFound(api.KindMachine, of))
}
