package rpc

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
	"github.com/firesteel/firesteel/server/internal/audit"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/serverpb"
	"github.com/firesteel/firesteel/server/internal/matchbox/rpc/storagepb"
	records "github.com/firesteel/firesteel/store"
)

func TestWritesAreInTheAuditTrailOrAreNotMade(t *testing.T) {
	file, err := records.Open(filepath.Join(t.TempDir(), "audit.db"))
	Must(t, err)
	trail, err := audit.Open(file, slog.New(slog.DiscardHandler))
	Must(t, err)
	s := newSite(t, func(config *Config) { config.Audit = trail.Begin })
	Must(t, errorOf(s.GenericPut(t.Context(), &serverpb.GenericPutRequest{Name: "motd", Config: []byte("s3cret")})))
	Must(t, errorOf(s.GenericGet(t.Context(), &serverpb.GenericGetRequest{Name: "motd"})))
	Fails(t, errorOf(s.GroupPut(t.Context(), &serverpb.GroupPutRequest{Group: &storagepb.Group{Id: "bare"}})))
	var story string
	for _, entry := range trail.List(api.AuditFilter{}).Items {
		Contains(t, entry.Who, "matchbox:")
		story += fmt.Sprintln(entry.Address, entry.Action, entry.Kind, entry.Name, entry.Outcome)
	}
	Equal(t, "the trail", story, "127.0.0.1 GroupPut MatchboxGroup bare failed\n127.0.0.1 GenericPut MatchboxGeneric motd done\n")

	Must(t, file.Close())
	Fails(t, errorOf(s.GenericDelete(t.Context(), &serverpb.GenericDeleteRequest{Name: "motd"})), "the audit trail cannot be written")
	Equal(t, "the template", files(t, s.data)["generic/motd"], "s3cret")
}
