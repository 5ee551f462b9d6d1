package plan_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/safelb/safelb/"
	root   = "../.."
)

var phases = []string{
	"internal/plan/backends", "internal/plan/certificates", "internal/plan/frontends", "internal/plan/gke", "internal/plan/migration",
	"internal/plan/preflight", "internal/plan/quotas", "internal/plan/records", "internal/plan/routing",
}

// layers lists every package, from the top down. One may import only those of lower layers.
var layers = []struct {
	packages  []string // patterns for path.Match
	isPlanner bool
}{
	{packages: []string{"examples/*", "internal/acceptance", "internal/conformance", "internal/peers/compare", "internal/plan/plantest"}},
	{packages: []string{"internal/peers"}},
	{packages: []string{"lbplan/render"}},
	{packages: []string{"lbplan/terraform"}},
	{packages: []string{"lbplan/gcp", "lbplan/gcpsim", "lbplan/specfile"}},
	{packages: []string{"internal/terraform/forecast"}, isPlanner: true},
	{packages: []string{"internal/terraform/provider"}, isPlanner: true},
	{packages: []string{"internal/terraform/tffile"}},
	{packages: []string{"internal/runner", "internal/cloudapi", "internal/course"}},
	{packages: []string{"lbplan"}, isPlanner: true},
	{packages: []string{"internal/promise"}},
	{packages: []string{"internal/plan", "internal/importer"}, isPlanner: true},
	{packages: phases, isPlanner: true},
	{packages: []string{"internal/diagnosis", "internal/reads"}, isPlanner: true},
	{packages: []string{"internal/exposure"}, isPlanner: true},
	{packages: []string{"internal/converge"}, isPlanner: true},
	{packages: []string{"internal/schedule"}, isPlanner: true},
	{packages: []string{"internal/world"}, isPlanner: true},
	{packages: []string{"internal/intent"}, isPlanner: true},
	{packages: []string{"internal/view"}, isPlanner: true},
	{packages: []string{"internal/hazard", "internal/lbtype", "internal/naming", "internal/report"}, isPlanner: true},
	{packages: []string{"certset", "dnszone", "routes", "internal/issuance", "internal/kinds"}},
	{packages: []string{"internal/placeholder"}, isPlanner: true},
	{packages: []string{"refs", "internal/body", "internal/graph", "internal/hostname", "internal/human", "internal/lists", "internal/seeded"}},
}

// judges check the planner's work, so they must not share its mistakes.
var judges = []string{"lbplan/gcpsim", "internal/promise"}

// layerOf returns -1 for a package that is in no layer.
func layerOf(pkg string) int {
	for i, layer := range layers {
		for _, pattern := range layer.packages {
			if matches, _ := path.Match(pattern, pkg); matches {
				return i
			}
		}
	}
	return -1
}

// sources parses the module's files, but for its tests, by package.
func sources(t *testing.T, positions *token.FileSet) map[string][]*ast.File {
	t.Helper()
	files := map[string][]*ast.File{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name() == "vendor" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(positions, filepath.Join(root, name), nil, parser.SkipObjectResolution)
		files[path.Dir(name)] = append(files[path.Dir(name)], file)
		return err
	})
	if err != nil || len(files[phases[0]]) == 0 {
		t.Fatalf("found %d packages: %v", len(files), err)
	}
	return files
}

func TestImportsPointDown(t *testing.T) {
	positions := token.NewFileSet()
	for pkg, files := range sources(t, positions) {
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer: add it to layers in internal/plan/layers_test.go, and to docs/architecture.md", pkg)
			continue
		}
		for _, file := range files {
			for _, spec := range file.Imports {
				imported, isOurs := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
				switch at, layer := positions.Position(spec.Pos()), layerOf(imported); {
				case !isOurs || layer < 0:
				case layer <= layerOf(pkg):
					t.Errorf("%s: %s is not beneath %s", at, imported, pkg)
				case slices.Contains(judges, pkg) && (layers[layer].isPlanner || slices.Contains(judges, imported)):
					t.Errorf("%s: %s judges the planner, so it needs its own code in place of %s", at, pkg, imported)
				}
			}
		}
	}
}

func TestLogicSpellsNoJSONKey(t *testing.T) {
	positions := token.NewFileSet()
	files := sources(t, positions)
	others := []string{"internal/plan", "internal/world", "internal/diagnosis", "internal/importer", "internal/reads", "internal/exposure"}
	for _, pkg := range slices.Concat(phases, others) {
		for _, file := range files[pkg] {
			for node := range ast.Preorder(file) {
				for _, key := range keysOf(node) {
					if text, ok := key.(*ast.BasicLit); ok && text.Kind == token.STRING && text.Value != `""` {
						t.Errorf("%s: the key %s belongs in package view, where it is checked against the API", positions.Position(key.Pos()), text.Value)
					}
				}
			}
		}
	}
}

// keysOf returns the expressions that a node may use as keys of a resource.
func keysOf(node ast.Node) (keys []ast.Expr) {
	switch node := node.(type) {
	case *ast.IndexExpr:
		return []ast.Expr{node.Index}
	case *ast.CallExpr:
		if name, ok := node.Fun.(*ast.Ident); ok && name.Name == "delete" || packageOf(node.Fun) == "body" {
			return node.Args
		}
	case *ast.CompositeLit:
		if pkg := packageOf(node.Type); pkg == "body" || pkg == "view" {
			for _, element := range node.Elts {
				if pair, ok := element.(*ast.KeyValueExpr); ok {
					keys = append(keys, pair.Key)
				}
			}
		}
	}
	return keys
}

// packageOf returns the p of p.Name or p.Name[T], or "".
func packageOf(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.IndexExpr:
		return packageOf(e.X)
	case *ast.SelectorExpr:
		if pkg, ok := e.X.(*ast.Ident); ok {
			return pkg.Name
		}
	}
	return ""
}
