package compat_test

import (
	"fmt"
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

// stubs is the module's API as Go source, since apidiff's own export data is binary. It has the exported names
// of the public packages, and whatever types of the module those lead to.
func (m module) stubs() string {
	s := &stubber{own: m.own, stubs: map[string]*stub{}}
	for _, pkg := range m.public {
		s.stubOf(pkg)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				s.declare(object)
			}
		}
	}
	var archive txtar.Archive
	for _, path := range slices.Sorted(maps.Keys(s.stubs)) {
		archive.Files = append(archive.Files, txtar.File{Name: path, Data: []byte(s.stubs[path].source())})
	}
	return string(txtar.Format(&archive))
}

type stubber struct {
	own   map[string]bool
	stubs map[string]*stub // by import path
}

// stub is that of one package.
type stub struct {
	*stubber
	pkg          *types.Package
	imports      map[string]string // paths, by name
	declarations map[string]string // by name
}

func (s *stubber) stubOf(pkg *types.Package) *stub {
	if s.stubs[pkg.Path()] == nil {
		s.stubs[pkg.Path()] = &stub{s, pkg, map[string]string{}, map[string]string{}}
	}
	return s.stubs[pkg.Path()]
}

func (s *stubber) declare(object types.Object) {
	if object.Pkg() == nil || !s.own[object.Pkg().Path()] {
		return
	}
	stub := s.stubOf(object.Pkg())
	if _, begun := stub.declarations[object.Name()]; !begun {
		stub.declarations[object.Name()] = "" // a type may lead to itself
		stub.declarations[object.Name()] = stub.declaration(object)
	}
}

func (s *stub) source() string {
	lines := []string{"package " + s.pkg.Name()}
	for _, name := range slices.Sorted(maps.Keys(s.imports)) {
		lines = append(lines, fmt.Sprintf("import %s %q", name, s.imports[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(s.declarations)) {
		lines = append(lines, s.declarations[name])
	}
	return strings.Join(lines, "\n") + "\n"
}

func (s *stub) declaration(object types.Object) string {
	switch name := object.Name(); object := object.(type) {
	case *types.Const:
		value := object.Val().ExactString()
		if object.Val().Kind() == constant.Float {
			value = "1.0 * " + value // which may be a fraction
		}
		if basic, ok := object.Type().(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
			return "const " + name + " = " + value
		}
		return "const " + name + " " + s.spell(object.Type()) + " = " + value
	case *types.Func:
		if generic := s.typeParameters(object.Signature().TypeParams()); generic != "" {
			return "func " + name + generic + s.signature(object.Signature()) + " {}" // which must have a body
		}
		return "func " + name + s.signature(object.Signature())
	case *types.TypeName:
		if alias, ok := object.Type().(*types.Alias); ok {
			return "type " + name + s.typeParameters(alias.TypeParams()) + " = " + s.spell(alias.Rhs())
		}
		named := object.Type().(*types.Named)
		return "type " + name + s.typeParameters(named.TypeParams()) + " " + s.spell(named.Underlying()) + s.methods(named)
	default:
		return "var " + name + " " + s.spell(object.Type())
	}
}

func (s *stub) methods(named *types.Named) string {
	var lines []string
	for method := range named.Methods() {
		if method.Exported() || s.isInAnInterface(method.Name()) {
			lines = append(lines, "\nfunc ("+s.spell(method.Signature().Recv().Type())+") "+method.Name()+s.signature(method.Signature()))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// isInAnInterface reports whether an unexported method may be what makes a type implement an exported interface.
func (s *stub) isInAnInterface(method string) bool {
	return slices.ContainsFunc(s.pkg.Scope().Names(), func(name string) bool {
		object := s.pkg.Scope().Lookup(name)
		found, _, _ := types.LookupFieldOrMethod(object.Type(), false, s.pkg, method)
		return object.Exported() && types.IsInterface(object.Type()) && found != nil
	})
}

func (s *stub) typeParameters(list *types.TypeParamList) string {
	var parts []string
	for parameter := range list.TypeParams() {
		parts = append(parts, parameter.Obj().Name()+" "+s.spell(parameter.Constraint()))
	}
	return bracketed(parts)
}

func bracketed(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// signature leaves out the parameters' names, which are no promise.
func (s *stub) signature(signature *types.Signature) string {
	var parameters, results []string
	for parameter := range signature.Params().Variables() {
		parameters = append(parameters, s.spell(parameter.Type()))
	}
	if last := len(parameters) - 1; signature.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	for result := range signature.Results().Variables() {
		results = append(results, s.spell(result.Type()))
	}
	if len(results) > 1 {
		results = []string{"(" + strings.Join(results, ", ") + ")"}
	}
	return strings.TrimSpace("(" + strings.Join(parameters, ", ") + ") " + strings.Join(results, ""))
}

// spell writes a type, and declares those of the module that it names.
func (s *stub) spell(t types.Type) string {
	switch t := t.(type) {
	case *types.Named:
		return s.name(t.Obj(), t.TypeArgs())
	case *types.Alias:
		return s.name(t.Obj(), t.TypeArgs())
	case *types.Pointer:
		return "*" + s.spell(t.Elem())
	case *types.Slice:
		return "[]" + s.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.spell(t.Elem()))
	case *types.Map:
		return "map[" + s.spell(t.Key()) + "]" + s.spell(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + s.spell(t.Elem())
	case *types.Signature:
		return "func" + s.signature(t)
	case *types.Struct:
		return block("struct", s.fields(t))
	case *types.Interface:
		var lines []string
		for embedded := range t.EmbeddedTypes() {
			lines = append(lines, s.spell(embedded))
		}
		for method := range t.ExplicitMethods() {
			lines = append(lines, method.Name()+s.signature(method.Signature()))
		}
		return block("interface", lines)
	}
	return types.TypeString(t, s.qualifier)
}

func block(keyword string, lines []string) string {
	if len(lines) == 0 {
		return keyword + "{}"
	}
	return keyword + " {\n\t" + strings.Join(lines, "\n\t") + "\n}"
}

// fields keeps of the unexported ones only whether they can be compared.
func (s *stub) fields(t *types.Struct) (lines []string) {
	canCompare := true
	for field := range t.Fields() {
		switch {
		case field.Embedded():
			lines = append(lines, s.spell(field.Type()))
		case field.Exported():
			lines = append(lines, field.Name()+" "+s.spell(field.Type()))
		default:
			canCompare = canCompare && types.Comparable(field.Type())
		}
	}
	if !canCompare {
		lines = append(lines, "_ [0]func()")
	}
	return lines
}

func (s *stub) name(object *types.TypeName, arguments *types.TypeList) string {
	s.declare(object)
	var parts []string
	for argument := range arguments.Types() {
		parts = append(parts, s.spell(argument))
	}
	return strings.TrimPrefix(s.qualifier(object.Pkg())+"."+object.Name(), ".") + bracketed(parts)
}

func (s *stub) qualifier(pkg *types.Package) string {
	if pkg == nil || pkg.Path() == s.pkg.Path() {
		return ""
	}
	name := pkg.Name()
	for s.imports[name] != "" && s.imports[name] != pkg.Path() {
		name += "_"
	}
	s.imports[name] = pkg.Path()
	return name
}
