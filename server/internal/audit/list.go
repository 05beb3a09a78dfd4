package audit

import (
	"slices"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
)

const abandonedAfter = 15 * time.Minute

// List returns a page of the entries that filter selects, the latest first.
func (t *Trail) List(filter api.AuditFilter) api.List[api.AuditEntry] {
	t.mutex.Lock()
	entries := slices.Clone(t.entries) // so that no change waits for a search
	t.mutex.Unlock()
	if filter.After != "" {
		at, _ := find(entries, filter.After)
		entries = entries[:at]
	}
	page := api.List[api.AuditEntry]{Items: []api.AuditEntry{}}
	for _, entry := range slices.Backward(entries) {
		// Among several daemons, nothing but its age tells that an entry's own is gone.
		if entry.Outcome == api.AuditStarted && t.copy.IsShared() && time.Since(entry.Time) > abandonedAfter {
			entry = new(*entry)
			entry.Outcome = api.AuditUnknown
		}
		if !matches(filter, &entry.AuditEntry) {
			continue
		}
		if count := len(page.Items); count > 0 && count == filter.Limit {
			page.Next = page.Items[count-1].ID
			break
		}
		page.Items = append(page.Items, entry.AuditEntry)
	}
	return page
}

func matches(f api.AuditFilter, entry *api.AuditEntry) bool {
	return (f.Who == "" || strings.EqualFold(f.Who, entry.Who) || f.Who == entry.TokenID) &&
		(f.Outcome == "" || f.Outcome == entry.Outcome) &&
		(f.Action == "" || strings.Contains(strings.ToLower(entry.Action), strings.ToLower(f.Action))) &&
		!entry.Time.Before(f.Since) && (f.Until.IsZero() || entry.Time.Before(f.Until)) &&
		concerns(f, entry)
}

func concerns(f api.AuditFilter, entry *api.AuditEntry) bool {
	ofKind := func(kind string) bool {
		return f.Kind == "" || strings.EqualFold(f.Kind, kind) || strings.EqualFold(f.Kind, kind+"s")
	}
	named := func(name string) bool { return f.Name == "" || strings.EqualFold(f.Name, name) }
	return (ofKind(entry.Kind) && named(entry.Name)) || slices.ContainsFunc(entry.Touched, func(group api.Touched) bool {
		return ofKind(group.Kind) && (len(group.Names) < group.Count || slices.ContainsFunc(group.Names, named))
	})
}
