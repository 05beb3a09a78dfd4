package compat_test

import (
	"cmp"
	"fmt"
	"go/constant"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/firesteel/firesteel/internal/promise"
)

const modulePath = "github.com/firesteel/firesteel"

// storedTypes are the types under server/internal whose JSON is stored, by what the baseline calls them.
// Those of package api are left to the OpenAPI document, and the events, which are packed, to the samples.
var storedTypes = map[string]struct{ pkg, name string }{
	"Resource":     {"inventory", "record"},
	"Recipe":       {"inventory", "recipe"},
	"Configs":      {"inventory", "OwnerConfigs"},
	"State":        {"lifecycle", "State"},
	"PoolState":    {"lifecycle", "PoolState"},
	"ClusterState": {"lifecycle", "ClusterState"},
	"Keys":         {"pki", "Keys"},
	"Token":        {"access", "record"},
	"Discovered":   {"discovery", "Stranger"},
	"EtcdSite":     {"etcd", "Site"},
	"OSManifest":   {"oscache", "manifest"},
}

// A sample cannot show a field that no reply has, nor every stage of an attempt, so each stored field is held by name.
func TestPromisedStoredFields(t *testing.T) {
	const folder = modulePath + "/server/internal/"
	loaded := map[string]*types.Package{}
	for _, stored := range storedTypes {
		loaded[folder+stored.pkg] = nil
	}
	for _, pkg := range load(t, "..", packages.NeedTypes|packages.NeedSyntax, slices.Collect(maps.Keys(loaded))...) { // from source, for unexported types
		loaded[pkg.PkgPath] = pkg.Types
	}
	facts := promise.Facts{}
	for name, stored := range storedTypes {
		object := loaded[folder+stored.pkg].Scope().Lookup(stored.name)
		if object == nil {
			t.Fatalf("there is no type %s.%s; if it has moved, correct storedTypes", stored.pkg, stored.name)
		}
		addStored(facts, name, object.Type())
	}
	facts.Hold(t, fmt.Sprintf("testdata/stored-fields-%d.txt", presentFormat(t)), losesAny)
}

func addStored(facts promise.Facts, name string, t types.Type) {
	traits := promise.Traits{}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		pkg := named.Obj().Pkg()
		traits["values"] = constantsOf(named)
		if !strings.HasPrefix(pkg.Path(), modulePath) || !isInternal(pkg.Path()) {
			traits["type"] = pkg.Name() + "." + named.Obj().Name()
			facts[name] = traits
			return
		}
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		addStored(facts, name, t.Elem())
	case *types.Slice:
		addStored(facts, name+"[]", t.Elem())
	case *types.Map:
		addStored(facts, name+"{}", t.Elem())
	case *types.Struct:
		for i := range t.NumFields() {
			key, options, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
			switch field := t.Field(i); {
			case field.Embedded() && key == "":
				addStored(facts, name, field.Type())
			case slices.Contains(strings.Split(options, ","), "string"):
				addStored(facts, name+"."+cmp.Or(key, field.Name())+",string", field.Type())
			case field.Exported() && key != "-":
				addStored(facts, name+"."+cmp.Or(key, field.Name()), field.Type())
			}
		}
	default:
		traits["type"] = t.String()
		facts[name] = traits
	}
}

// constantsOf are the stored values of a type. A number has its name beside it, since iota may give it another meaning.
func constantsOf(named *types.Named) string {
	var values []string
	scope := named.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		switch c, ok := scope.Lookup(name).(*types.Const); {
		case !ok || !c.Exported() || !types.Identical(c.Type(), named):
		case c.Val().Kind() == constant.String:
			values = append(values, cmp.Or(constant.StringVal(c.Val()), `""`))
		default:
			values = append(values, name+":"+c.Val().String())
		}
	}
	return promise.List(values)
}

func TestWhatBreaksStoredFields(t *testing.T) {
	stored := func(tag string, kind types.BasicKind) promise.Facts {
		field := types.NewField(0, nil, "Ticket", types.NewSlice(types.Typ[kind]), false)
		facts := promise.Facts{}
		addStored(facts, "State", types.NewStruct([]*types.Var{field}, []string{tag}))
		return facts
	}
	baseline := stored(`json:"ticket"`, types.String).String()
	for _, c := range []struct {
		tag  string
		kind types.BasicKind
		want string
	}{
		{`json:"ticket,omitempty"`, types.String, ""},
		{`json:"pass"`, types.String, "State.ticket[]: removed"},
		{`json:"-"`, types.String, "State.ticket[]: removed"},
		{`json:"ticket"`, types.Int, "State.ticket[]: type was string, and is int"},
	} {
		if found := strings.Join(stored(c.tag, c.kind).Breaks(baseline, losesAny), "\n"); found != c.want {
			t.Errorf("with %s: want the break %q, and got %q", c.tag, c.want, found)
		}
	}
}
