package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	gotypes "go/types"
	"io"
	"iter"
	"path"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/render"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/lbplan/terraform"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

var publicFunctions = []any{
	lbplan.Admit, lbplan.Destroy, lbplan.HasLoadBalancer, lbplan.HazardKinds, lbplan.Import, lbplan.New, lbplan.ReadPlan, lbplan.ReadSnapshot,
	lbplan.Reads, lbplan.ReadsToDestroy, lbplan.Status, lbplan.Try, lbplan.Verify,
	gcp.Allow, gcp.AllowAll, gcp.AllowEach, gcp.AllowFunc, gcp.BeforeStep, gcp.Emergency, gcp.EmergencySkips, gcp.NeverBlock, gcp.NewSimClient,
	gcp.NoWait, gcp.OnEvent, gcp.Timeout, gcp.Until,
	gcpsim.Instant, gcpsim.IssueCertificate, gcpsim.New, gcpsim.WithClock, gcpsim.WithDefaultNetworkTier, gcpsim.WithLatency, gcpsim.WithOperationTime,
	gcpsim.WithPageSize, gcpsim.WithQuota, gcpsim.WithSeed, gcpsim.WithSnapshot, gcpsim.WithSpeed,
	render.Dot, render.Markdown, render.Mermaid, render.TerraformMarkdown, terraform.Check, terraform.Import,
	specfile.Marshal, specfile.Parse, specfile.Read, specfile.ReadURLMap, specfile.Schema,
	routes.Check, routes.Compile, routes.Diff, routes.Edit, routes.Normalize, routes.Path, routes.Prefix, routes.Redirect, routes.RedirectToHTTPS,
	routes.References, routes.Regex, routes.Split, routes.Template, routes.To, routes.Types,
	certset.Base, certset.Covers, certset.IsWildcard, certset.Normalize, certset.ParseChain, certset.ParseKeyPair, certset.PlanList, certset.Select,
	certset.Wildcard, dnszone.Batch, dnszone.NewIndex, dnszone.Plan, dnszone.Settings, refs.Compare, refs.Parse, refs.ParseCollection, refs.Resolve,
}

// publicReceivers has a zero value of each public type with methods.
var publicReceivers = []any{
	lbplan.Hazard{}, lbplan.Note{}, lbplan.OwnerRecord{}, lbplan.Plan{}, lbplan.Problem{}, lbplan.Secret(""), lbplan.Spec{}, lbplan.SpecError{},
	lbplan.State{}, lbplan.Summary{}, lbplan.Violation{},
	gcp.APIError{}, gcp.BillingError{}, gcp.Client{}, gcp.Config{}, gcp.CredentialsError{}, gcp.DisabledError{}, gcp.Failure{}, gcp.HazardError{},
	gcp.IssuanceError{}, gcp.PermissionError{}, gcp.QuotaError{}, gcp.QuotaProjectError{}, gcp.Result{},
	specfile.File{}, specfile.Reader{}, specfile.URLMapFile{}, terraform.Report{}, terraform.Summary{},
	routes.Action{}, routes.Builder{}, routes.Change{}, routes.Difference{}, routes.Finding{}, routes.InvalidError{}, routes.Match{}, routes.Policy{},
	routes.Request{}, routes.Result{}, routes.Router{}, routes.Undecided{},
	certset.Certificate{}, certset.ListPlan{}, dnszone.Index{}, dnszone.Problems{}, dnszone.RecordSet{}, dnszone.Role(0), dnszone.RoutingPolicy{},
	dnszone.Zone{}, refs.Kind(""), refs.Ref{},
}

// notSwept would look for credentials or use the network. A simulator that was never made
// must not answer either, since its lack of outages would pass a test.
var notSwept = []string{"gcp.NewClient", "gcp.Config.NewClient", "gcpsim.Dial", "gcpsim.Remote", "gcpsim.Server"}

func nameOfFunction(f any) string {
	return path.Base(runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name())
}

func TestTheSweepCoversThePublicAPI(t *testing.T) {
	swept := slices.Concat(notSwept, lists.Map(publicFunctions, nameOfFunction), lists.Map(publicReceivers, func(v any) string { return fmt.Sprintf("%T", v) }))
	for _, pattern := range []string{"certset", "dnszone", "lbplan", "lbplan/*", "refs", "routes"} {
		for _, name := range must(filepath.Glob(filepath.Join("..", "..", pattern, "*.go"))) {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			file := must(parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution))
			for _, declaration := range file.Decls {
				f, isFunction := declaration.(*ast.FuncDecl)
				if !isFunction || !f.Name.IsExported() {
					continue
				}
				owner := f.Name.Name
				if f.Recv != nil {
					owner = strings.TrimPrefix(gotypes.ExprString(f.Recv.List[0].Type), "*")
				}
				if full := file.Name.Name + "." + owner; ast.IsExported(owner) && !slices.Contains(swept, full) {
					t.Errorf("add %s to publicFunctions or publicReceivers", full)
				}
			}
		}
	}
}

// No public call panics on a nil or zero argument, and each error is a true one that == can compare.
func TestNilAndZeroArguments(t *testing.T) {
	for _, f := range publicFunctions {
		callWithZeros(t, nameOfFunction(f), reflect.ValueOf(f))
	}
	inProject(t, func(w *world) {
		live := w.observe(w.spec(company))
		for _, v := range []any{w.plan(w.spec(company)), live, w.cloud, routes.Edit(nil).Host("", routes.To("web"))} {
			for method, fn := range reflect.ValueOf(v).Methods() {
				if method.Name != "Close" {
					callWithZeros(w.tester.(*testing.T), fmt.Sprintf("%T %s", v, method.Name), fn)
				}
			}
		}
	})
}

// Nor does a method of a zero value, or of a nil pointer.
func TestNilAndZeroReceivers(t *testing.T) {
	for _, v := range publicReceivers {
		typ := reflect.TypeOf(v)
		for method := range reflect.PointerTo(typ).Methods() {
			name := typ.String() + "." + method.Name
			if slices.Contains(notSwept, name) {
				continue
			}
			callWithZeros(t, "zero "+name, reflect.New(typ).Method(method.Index))
			// Go itself panics before it calls a method that takes its receiver by value.
			if _, isByValue := typ.MethodByName(method.Name); !isByValue {
				callWithZeros(t, "nil "+name, reflect.Zero(reflect.PointerTo(typ)).Method(method.Index))
			}
		}
	}
}

// Nor does a nil element of any list, or an option that is given nothing.
func TestNilElementsAndEmptyOptions(t *testing.T) {
	inProject(t, func(w *world) {
		t := w.tester.(*testing.T)
		for i, option := range []gcp.ApplyOption{nil, gcp.AllowFunc(nil), gcp.BeforeStep(nil), gcp.OnEvent(nil), gcp.Timeout(0), gcp.Until("")} {
			plan := w.plan(w.spec(fmt.Sprintf("zones: [{name: z%d, dnsName: z%[1]d.example}]\n", i)))
			plan.Steps[0].Hazards = []lbplan.Hazard{{Kind: lbplan.Unproven}}
			must(0, plan.Seal())
			wantNoFault(t, fmt.Sprint("apply option ", i), func() { _, _ = w.cloud.Apply(t.Context(), plan, option, gcp.AllowAll(lbplan.Unproven)) })
		}
		for i, option := range []gcpsim.Option{nil, gcpsim.WithClock(nil), gcpsim.WithPageSize(0), gcpsim.WithSnapshot(nil), gcpsim.WithSpeed(0)} {
			wantNoFault(t, fmt.Sprint("simulator option ", i), func() {
				if sim, err := gcpsim.New(option); err == nil {
					sim.Now()
					sim.Close()
				}
			})
		}
	}, gcpsim.Instant())
}

// Nor does a value in which any one field, however deep, is a zero struct or a list of one nil or zero element.
func TestNilAndZeroParts(t *testing.T) {
	urlMap := must(routes.Edit(nil).Default(routes.To("web")).Build())
	for at, spec := range withOneEmptyPart(lbplan.Spec{Project: "acme", Name: "shop"}, 4) {
		wantNoFault(t, at, func() {
			_, _ = lbplan.New(&spec, nil)
			_, _ = specfile.Marshal(&spec)
			_, _ = json.Marshal(spec)
		})
	}
	for at, plan := range withOneEmptyPart(lbplan.Plan{}, 4) {
		wantNoFault(t, at, func() {
			_, _, _, _ = plan.Seal(), lbplan.Verify(&plan, nil), plan.Summary(lbplan.Full), gcp.EmergencySkips(&plan)
		})
	}
	for at, wish := range withOneEmptyPart(certset.Wish{Domains: []string{"a.example"}}, 2) {
		wantNoFault(t, at, func() {
			_, _ = certset.PlanList(wish, certset.ComputeSlots)
			certset.Select(wish)
		})
	}
	for at, holder := range withOneEmptyPart(struct{ Map *computepb.UrlMap }{urlMap}, 5) {
		wantNoFault(t, at, func() {
			_, _, _ = routes.Check(holder.Map, routes.GlobalExternal), routes.Normalize(holder.Map), routes.References(holder.Map)
			_, _ = routes.Diff(urlMap, holder.Map, routes.GlobalExternal)
			_, _ = routes.Edit(holder.Map).Canary("web", "next", 1).Host("h", routes.To("web")).RemoveHost("h").Build()
		})
	}
}

// withOneEmptyPart yields copies of a struct, each with the path of the part that was put in.
func withOneEmptyPart[T any](base T, depth int) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for at, v := range variants(reflect.ValueOf(base), depth) {
			if !yield(fmt.Sprintf("%T%s", base, at), v.Interface().(T)) {
				return
			}
		}
	}
}

func variants(v reflect.Value, depth int) map[string]reflect.Value {
	all := map[string]reflect.Value{}
	switch typ := v.Type(); {
	case typ.Kind() == reflect.Slice:
		elements := variants(reflect.Zero(typ.Elem()), depth)
		elements[" (zero)"] = reflect.Zero(typ.Elem())
		for at, element := range elements {
			all["[0]"+at] = reflect.Append(reflect.Zero(typ), element)
		}
	case typ.Kind() == reflect.Pointer && typ.Elem().Kind() == reflect.Struct:
		all[" (empty)"] = reflect.New(typ.Elem())
		if v.IsNil() {
			v = reflect.New(typ.Elem())
		}
		for at, inner := range variants(v.Elem(), depth) {
			all[at] = inner.Addr()
		}
	case typ.Kind() == reflect.Struct && depth > 0:
		for field := range typ.Fields() {
			if !field.IsExported() {
				continue
			}
			for at, part := range variants(v.FieldByIndex(field.Index), depth-1) {
				whole := reflect.New(typ).Elem()
				whole.Set(v)
				whole.FieldByIndex(field.Index).Set(part)
				all["."+field.Name+at] = whole
			}
		}
	}
	return all
}

func wantNoFault(t *testing.T, name string, call func()) {
	t.Helper()
	if fault := faultOf(reflect.ValueOf(call), nil); fault != nil {
		t.Errorf("%s: %v", name, fault)
	}
}

func TestNothingIsNotSuccess(t *testing.T) {
	if lbplan.Verify(nil, nil) == nil || (*gcp.Result)(nil).Complete() {
		t.Error("a nil plan was verified, or a nil result is complete")
	}
}

func TestErrorOfFailedStepsCanBeCompared(t *testing.T) {
	inProject(t, func(w *world) {
		_, err := w.cloud.Apply(context.Background(), w.plan(w.spec("zones: [{name: second, dnsName: example.org}]\n")))
		if _, failed := errors.AsType[*gcp.Failure](err); !failed || !reflect.TypeOf(err).Comparable() {
			w.Fatalf("got %T: %v", err, err)
		}
	}, gcpsim.WithQuota("MANAGED_ZONES", 1))
}

// callWithZeros calls fn with zero values, and with each choice of nil or a zero value for its pointers.
func callWithZeros(t *testing.T, name string, fn reflect.Value) {
	for choice := range 1 << fn.Type().NumIn() {
		var args []reflect.Value
		for i := range fn.Type().NumIn() {
			typ := fn.Type().In(i)
			switch other := choice>>i&1 == 1; {
			case typ == reflect.TypeFor[context.Context]():
				args = append(args, reflect.ValueOf(t.Context()))
			case other && typ == reflect.TypeFor[io.Reader]():
				args = append(args, reflect.ValueOf(strings.NewReader("")))
			case other && typ == reflect.TypeFor[[]byte]():
				args = append(args, reflect.ValueOf([]byte("{}")))
			case other && typ == reflect.TypeFor[*lbplan.Spec]():
				args = append(args, reflect.ValueOf(&lbplan.Spec{Project: "acme"}))
			case other && typ.Kind() == reflect.Pointer:
				args = append(args, reflect.New(typ.Elem()))
			case other && typ.Kind() == reflect.Slice:
				args = append(args, reflect.MakeSlice(typ, 1, 1))
			default:
				args = append(args, reflect.Zero(typ))
			}
		}
		if fault := faultOf(fn, args); fault != nil {
			t.Errorf("%s, with choice %b: %v", name, choice, fault)
			return
		}
	}
}

func faultOf(fn reflect.Value, args []reflect.Value) (fault any) {
	defer func() {
		if r := recover(); r != nil {
			fault = fmt.Sprintf("%v\n%s", r, debug.Stack())
		}
	}()
	call := fn.Call
	if fn.Type().IsVariadic() {
		call = fn.CallSlice
	}
	for _, result := range call(args) {
		if err, ok := result.Interface().(error); ok && (result.Kind() != reflect.Interface || !result.Comparable()) {
			return fmt.Sprintf("it returns a %T, which can be a typed nil or cannot be compared", err)
		}
	}
	return nil
}
