package release_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	flatHeader = `// The module's exported Go API, as the declarations of one package. It is recorded by a test.
// Sink_store_Open is Open in sink/store. Users cannot name what starts in lower case.
package api
`
	// foreignPrefix starts the name of a type from another module or the standard library.
	foreignPrefix = "Foreign_"
)

// flattenAPI returns the exported API of the module in dir, as Go source of one package with no imports.
//
// apidiff follows a type through renames and aliases only within a package. Across packages it compares
// names alone, so it would refuse a move of an internal package, and miss a change behind an alias.
// Source also stays readable to later toolchains, which export data does not.
func flattenAPI(t *testing.T, dir string) string {
	t.Helper()
	f := &flattener{
		module: strings.TrimSpace(runGo(t, dir, "list", "-m")), packages: map[string]*types.Package{}, declarations: map[string]string{},
	}
	exportFiles := map[string]string{}
	for listed := json.NewDecoder(strings.NewReader(runGo(t, dir, "list", "-export", "-json=ImportPath,Name,Export", "./..."))); listed.More(); {
		var p struct{ ImportPath, Name, Export string }
		require.NoError(t, listed.Decode(&p))
		if p.Name != "main" && p.Export != "" && !isInternal(p.ImportPath) {
			exportFiles[p.ImportPath] = p.Export
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exportFiles[path]) })
	for path := range exportFiles {
		public, err := compiled.Import(path)
		require.NoError(t, err)
		for _, name := range public.Scope().Names() {
			if token.IsExported(name) {
				f.declare(public.Scope().Lookup(name))
			}
		}
	}
	f.withoutMethods = true
	for _, object := range f.passedIn {
		f.declare(object)
	}
	source := flatHeader
	for _, name := range slices.Sorted(maps.Keys(f.declarations)) {
		source += f.declarations[name] + "\n"
	}
	return source
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

type flattener struct {
	module string
	// packages has those that some type has mentioned, by path.
	packages map[string]*types.Package
	// declarations are by flat name.
	declarations map[string]string
	// passedIn are the internal types of parameters. Those that nothing else mentions are declared last, without
	// their methods, since users are never given a value to call them on.
	passedIn       []types.Object
	withoutMethods bool
}

var (
	notInNames = regexp.MustCompile(`\W`)
	// madeUpResultName is what the compiler calls an unnamed result of some functions.
	madeUpResultName = regexp.MustCompile(`#\w+ `)
	qualifiedName    = regexp.MustCompile(`«([^»]+)»\.([\pL\d_]+)`)
)

func (f *flattener) isForeign(object types.Object) bool {
	return !strings.HasPrefix(object.Pkg().Path()+"/", f.module+"/")
}

// flatName is exported only if users can name the object.
func (f *flattener) flatName(object types.Object) string {
	name := notInNames.ReplaceAllString(strings.TrimPrefix(object.Pkg().Path(), f.module+"/"), "_") + "_" + object.Name()
	switch {
	case f.isForeign(object):
		return foreignPrefix + name
	case object.Exported() && !isInternal(object.Pkg().Path()):
		return strings.ToUpper(name[:1]) + name[1:]
	default:
		return name
	}
}

// declare declares an object and all that it mentions, and returns its flat name.
func (f *flattener) declare(object types.Object) string {
	name := f.flatName(object)
	if _, begun := f.declarations[name]; !begun {
		f.declarations[name] = "" // A type may mention itself.
		f.declarations[name] = f.declaration(name, object)
	}
	return name
}

func (f *flattener) declaration(name string, object types.Object) string {
	switch object := object.(type) {
	case *types.Const:
		return f.constant(name, object)
	case *types.Var:
		return fmt.Sprintf("var %s %s", name, f.typeText(object.Type()))
	case *types.Func:
		return "func " + name + f.signature(object) + " {}"
	}
	if f.isForeign(object) {
		return "type " + name + f.typeParameters(object.Type()) + " " + standIn(name, object.Type())
	}
	if alias, isAlias := object.Type().(*types.Alias); isAlias {
		return "type " + name + f.typeParameters(alias) + " = " + f.typeText(alias.Rhs())
	}
	named := object.Type().(*types.Named)
	lines := []string{"type " + name + f.typeParameters(named) + " " + f.underlying(named)}
	for method := range named.Methods() {
		if method.Exported() && !f.withoutMethods {
			lines = append(lines, fmt.Sprintf("func (%s) %s%s", f.typeText(method.Signature().Recv().Type()), method.Name(), f.signature(method)))
		}
	}
	slices.Sort(lines[1:])
	return strings.Join(lines, "\n")
}

func (f *flattener) constant(name string, object *types.Const) string {
	value := object.Val().ExactString()
	basic := object.Type().Underlying().(*types.Basic)
	switch {
	case basic.Info()&types.IsFloat != 0:
		value = "1.0 * " + value // It may be a fraction of two integers.
	case basic.Kind() == types.UntypedRune:
		value = `'\x00' + ` + value
	}
	if basic.Info()&types.IsUntyped != 0 {
		return fmt.Sprintf("const %s = %s", name, value)
	}
	return fmt.Sprintf("const %s %s = %s", name, f.typeText(object.Type()), value)
}

// standIn leaves out what a foreign type holds, so that its module's upgrades change nothing here.
func standIn(name string, foreign types.Type) string {
	switch underlying := foreign.Underlying().(type) {
	case *types.Basic:
		return underlying.Name()
	case *types.Interface:
		if !underlying.IsMethodSet() {
			return "interface{ comparable }"
		}
		return "interface{ Is" + name + "() }"
	default:
		return "struct{}"
	}
}

func (f *flattener) underlying(named *types.Named) string {
	structure, isStruct := named.Underlying().(*types.Struct)
	if !isStruct {
		return f.typeText(named.Underlying())
	}
	text := "struct {\n"
	for field := range structure.Fields() {
		if field.Exported() {
			text += "\t" + field.Name() + " " + f.typeText(field.Type()) + "\n"
		}
		if field.Embedded() {
			text += "\t" + f.embedding(field.Type()) + "\n"
		}
	}
	if !types.Comparable(named) || isOpaqueHandle(named, structure) {
		text += "\t_ [0]func() // Not for ==.\n"
	}
	return text + "}"
}

// isOpaqueHandle reports a struct that users only hold by pointer. Its private fields may make it incomparable.
func isOpaqueHandle(named *types.Named, structure *types.Struct) bool {
	return !slices.ContainsFunc(slices.Collect(structure.Fields()), (*types.Var).Exported) && named.NumMethods() > 0 && types.NewMethodSet(named).Len() == 0
}

// embedding promotes a type's members through a private alias, since its flat name is not the field's name.
func (f *flattener) embedding(embedded types.Type) string {
	if pointer, isPointer := embedded.(*types.Pointer); isPointer {
		return "*" + f.embedding(pointer.Elem())
	}
	target := f.typeText(embedded)
	alias := "embedded_" + notInNames.ReplaceAllString(target, "_")
	f.declarations[alias] = "type " + alias + " = " + target
	return alias
}

// typeParameters takes a named type or an alias.
func (f *flattener) typeParameters(generic types.Type) string {
	var parameters []string
	for parameter := range generic.(interface{ TypeParams() *types.TypeParamList }).TypeParams().TypeParams() {
		parameters = append(parameters, parameter.Obj().Name()+" "+f.typeText(parameter.Constraint()))
	}
	if parameters == nil {
		return ""
	}
	return "[" + strings.Join(parameters, ", ") + ",]"
}

func (f *flattener) signature(function *types.Func) string {
	signature := function.Signature()
	// Users are given values through results and through callbacks.
	f.typeText(signature.Results())
	for parameter := range signature.Params().Variables() {
		if _, isCallback := parameter.Type().(*types.Signature); isCallback {
			f.typeText(parameter.Type())
		}
	}
	var text bytes.Buffer
	types.WriteSignature(&text, signature, f.qualify)
	return f.replaceNames(text.String(), func(object types.Object) string {
		if !isInternal(object.Pkg().Path()) {
			return f.declare(object)
		}
		f.passedIn = append(f.passedIn, object)
		return f.flatName(object)
	})
}

// typeText declares what a type mentions, and returns it as source.
func (f *flattener) typeText(of types.Type) string {
	return f.replaceNames(types.TypeString(of, f.qualify), f.declare)
}

// qualify marks a package so that replaceNames finds it.
func (f *flattener) qualify(p *types.Package) string {
	f.packages[p.Path()] = p
	return "«" + p.Path() + "»"
}

func (f *flattener) replaceNames(text string, nameOf func(types.Object) string) string {
	return qualifiedName.ReplaceAllStringFunc(madeUpResultName.ReplaceAllString(text, ""), func(qualified string) string {
		match := qualifiedName.FindStringSubmatch(qualified)
		return nameOf(f.packages[match[1]].Scope().Lookup(match[2]))
	})
}
