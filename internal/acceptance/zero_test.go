package acceptance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/render"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// No public call panics on a nil or zero argument, and each error is a true one that == can compare.
func TestNilAndZeroArguments(t *testing.T) {
	inProject(t, func(w *world) {
		for _, f := range []any{
			lbplan.New, lbplan.Destroy, lbplan.Status, lbplan.Import, lbplan.Reads, lbplan.Verify,
			(*lbplan.State).Get, (*lbplan.State).List, (*lbplan.State).Decode, lbplan.ReadPlan, lbplan.ReadSnapshot,
			w.cloud.Observe, w.cloud.Apply, gcpsim.IssueCertificate, render.Dot, render.Markdown, render.Mermaid,
			specfile.Read, specfile.Parse, specfile.Marshal, specfile.ReadURLMap,
			routes.Compile, routes.Check, routes.Diff, routes.Normalize, routes.References, routes.Edit, routes.Split, routes.Redirect,
			certset.Select, certset.PlanList, certset.Normalize, certset.ParseChain, certset.ParseKeyPair,
			dnszone.Plan, dnszone.Settings, dnszone.NewIndex, dnszone.Batch,
			refs.Parse, refs.ParseCollection, refs.Resolve, refs.Compare,
		} {
			fn := reflect.ValueOf(f)
			callWithZeros(w.tester.(*testing.T), runtime.FuncForPC(fn.Pointer()).Name(), fn)
		}
	})
}

// Nor does a method of a zero value, or of a nil result, file or router.
func TestNilAndZeroReceivers(t *testing.T) {
	for _, v := range []any{
		(*gcp.Result)(nil), (*specfile.File)(nil), (*specfile.URLMapFile)(nil), (*routes.Router)(nil),

		&lbplan.Plan{}, &lbplan.State{}, &lbplan.Spec{}, &lbplan.Summary{}, &lbplan.StepGroup{}, &lbplan.ListEdit{}, &lbplan.Hazard{},
		&lbplan.Note{}, &lbplan.OwnerRecord{}, &lbplan.Problem{}, &lbplan.SpecError{}, &lbplan.Violation{},
		&gcp.Result{}, &gcp.Failure{}, &gcp.APIError{}, &gcp.BillingError{}, &gcp.CredentialsError{}, &gcp.DisabledError{}, &gcp.HazardError{},
		&gcp.IssuanceError{}, &gcp.PermissionError{}, &gcp.QuotaError{}, &gcp.QuotaProjectError{},
		&specfile.File{}, &specfile.URLMapFile{}, &specfile.Reader{},
		&routes.Builder{}, &routes.Router{}, &routes.Action{}, &routes.Match{}, &routes.Result{}, &routes.Request{}, &routes.Difference{},
		&routes.Change{}, &routes.Undecided{}, &routes.Finding{}, &routes.Policy{}, &routes.InvalidError{},
		&certset.Certificate{}, &certset.ListPlan{},
		&dnszone.Zone{}, &dnszone.Index{}, &dnszone.RecordSet{}, &refs.Ref{},
	} {
		for method, fn := range reflect.ValueOf(v).Methods() {
			callWithZeros(t, fmt.Sprintf("%T (nil: %v) %s", v, reflect.ValueOf(v).IsNil(), method.Name), fn)
		}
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
			case typ == reflect.TypeFor[io.Reader]():
				args = append(args, reflect.ValueOf(strings.NewReader("")))
			case other && typ.Kind() == reflect.Pointer:
				args = append(args, reflect.New(typ.Elem()))
			default:
				args = append(args, reflect.Zero(typ))
			}
		}
		if fault := faultOf(fn, args); fault != nil {
			t.Errorf("%s%v: %v", name, args, fault)
			return
		}
	}
}

func faultOf(fn reflect.Value, args []reflect.Value) (fault any) {
	defer func() {
		if r := recover(); r != nil {
			fault = r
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
