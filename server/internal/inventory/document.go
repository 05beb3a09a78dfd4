package inventory

import (
	"bytes"
	"encoding/json"
	"maps"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/manifest"
)

func (p *plan) addDocument(document *manifest.Document) {
	if document.IsRow() {
		if document = p.overStored(document); document == nil {
			return
		}
	}
	meta := document.Resource.Metadata()
	if first := p.documents[recordKey(meta)]; first != nil {
		p.fail(document, "name", "%s %q is already defined at %s", meta.Kind.Singular(), first.Resource.Metadata().Name, first.Position())
		return
	}
	p.documents[recordKey(meta)] = document
	e := edit{before: p.base.Get(meta.Kind, meta.Name), document: document}
	if e.before != nil && e.before.Resource.Metadata().Name != meta.Name {
		p.fail(document, "name", "differs only in case from %s %q", meta.Kind.Singular(), e.before.Resource.Metadata().Name)
		return
	}
	if machine, ok := document.Resource.(*api.Machine); ok && e.before == nil && p.standsForDiscovered(document, machine) {
		return
	}
	e.after = p.newEntry(document, e.before)
	change := api.Change{Kind: meta.Kind, Name: meta.Name, Outcome: api.Created, Revision: 1}
	switch {
	case e.before == nil:
	case sameSpec(e.before.Resource, e.after.Resource):
		change.Outcome, change.Revision = api.Unchanged, e.before.Revision
	case e.completes():
		change.Outcome, change.Revision, e.after.time = api.Updated, e.before.Revision, e.before.time
	default:
		change.Outcome, change.Revision = api.Updated, e.before.Revision+1
	}
	if change.Outcome != api.Unchanged {
		e.after.Revision = change.Revision
		p.edits = append(p.edits, e)
		if meta.Kind == api.KindSecret {
			p.editedSecret = document
		}
		if p.DryRun {
			change.Diff = e.diff()
		}
	}
	p.result.Changes = append(p.result.Changes, change)
}

func (p *plan) newEntry(document *manifest.Document, before *Entry) *Entry {
	entry := &Entry{Resource: document.Resource, Version: p.next.version}
	switch resource := document.Resource.(type) {
	case *api.Machine:
		if p.machines[resource].stored != before || p.machines[resource].merged == nil { // the same pointer is not rendered again
			p.machines[resource] = mergedMachine{before, mergeMachine(resource, machineIn(before))}
		}
		entry.Resource = p.machines[resource].merged
		p.warnOfLabels(document, resource)
		p.warnOfAddress(document, resource)
		p.warnOfStaticAddresses(document, resource)
	case *api.Profile:
		entry.setProfile(p.pinned(document, resource, before), time.Now().UTC().Truncate(time.Millisecond))
	case *api.Secret:
		merged := &api.Secret{Meta: resource.Meta, Data: map[string]string{}}
		if before != nil {
			maps.Copy(merged.Data, before.Resource.(*api.Secret).Data)
		}
		for key, value := range resource.Data {
			// An unset shell variable must not wipe a value that nobody can read back.
			if value != "" || merged.Data[key] == "" {
				merged.Data[key] = value
			} else {
				p.warn(document, "data."+key, "is empty, so the stored value is kept; removeKeys drops it")
			}
		}
		for _, key := range resource.RemoveKeys {
			delete(merged.Data, key)
		}
		if len(merged.Data) == 0 {
			p.fail(document, "data", "a Secret needs at least one value; `get` does not print them, and there is none stored to keep")
		}
		entry.Resource = merged
	}
	return entry
}

func sameSpec(a, b api.Resource) bool {
	first, _ := json.Marshal(a) // resources hold nothing that JSON cannot
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
