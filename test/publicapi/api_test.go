package publicapi

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/rota-agents/rota/"

// storedOnly are fields that are exported only so that they are stored.
var storedOnly = []string{"threads.Record.Key"}

func isPublic(path string) bool {
	return strings.HasPrefix(path, module) && !slices.Contains(strings.Split(path, "/"), "internal")
}

func publicPackages(t *testing.T) (public []*types.Package) {
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}")
	for _, top := range []string{"agents", "bus", "config", "keeper", "runners", "threads"} {
		list.Args = append(list.Args, module+top+"/...")
	}
	list.Stderr = t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !isPublic(path) {
			continue
		}
		open := func(string) (io.ReadCloser, error) { return os.Open(file) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		if err != nil {
			t.Fatal(err)
		}
		public = append(public, pkg)
	}
	return public
}

// A survey notes where the public packages use a type that is not public.
type survey struct {
	usedIn map[string][]string
	// declared has the types that a public package declares or gives an alias.
	declared map[string]bool
}

// Another module cannot spell an internal or unexported type, and must not need a vendor's SDK.
func TestEveryPublicTypeCanBeNamed(t *testing.T) {
	s := survey{usedIn: map[string][]string{}, declared: map[string]bool{}}
	for _, pkg := range publicPackages(t) {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				s.object(pkg.Name()+"."+name, object)
			}
		}
	}
	if len(s.declared) == 0 {
		t.Fatal("found no public type")
	}
	for typ, places := range s.usedIn {
		if !s.declared[typ] {
			t.Errorf("%s is needed by %v: give it a public alias, or move it", typ, places)
		}
	}
}

func (s survey) object(where string, object types.Object) {
	if _, isType := object.(*types.TypeName); !isType {
		s.use(where, object.Type())
		return
	}
	s.use(where, object.Type().Underlying())
	if named, ok := types.Unalias(object.Type()).(*types.Named); ok {
		s.declared[named.String()] = true
		for method := range named.Methods() {
			s.member(where, method)
		}
	}
}

func (s survey) member(where string, member types.Object) {
	if where += "." + member.Name(); member.Exported() && !slices.Contains(storedOnly, where) {
		s.use(where, member.Type())
	}
}

func (s survey) use(where string, typ types.Type) {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		if !canName(typ.Obj()) {
			s.usedIn[typ.String()] = append(s.usedIn[typ.String()], where)
		}
		for argument := range typ.TypeArgs().Types() {
			s.use(where, argument)
		}
	case *types.Map:
		s.use(where, typ.Key())
		s.use(where, typ.Elem())
	case interface{ Elem() types.Type }:
		s.use(where, typ.Elem())
	case *types.Signature:
		for _, v := range slices.AppendSeq(slices.Collect(typ.Params().Variables()), typ.Results().Variables()) {
			s.use(where, v.Type())
		}
	case *types.Struct:
		for field := range typ.Fields() {
			s.member(where, field)
		}
	case *types.Interface:
		for method := range typ.Methods() {
			s.member(where, method)
		}
	}
}

func canName(name *types.TypeName) bool {
	if name.Pkg() == nil {
		return true
	}
	isStandard := !strings.Contains(name.Pkg().Path(), ".")
	return name.Exported() && (isStandard || isPublic(name.Pkg().Path()))
}
