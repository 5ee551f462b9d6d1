package lbplan

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/diagnosis"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/schedule"
)

// filled returns a value in which each exported field is set, and no two strings or numbers are the same.
func filled[T any]() *T {
	count := 0
	var fill func(v reflect.Value, depth int)
	fill = func(v reflect.Value, depth int) {
		count++
		switch kind := v.Kind(); {
		case !v.CanSet() || depth == 0:
		case v.Type() == reflect.TypeFor[time.Time]():
			v.Set(reflect.ValueOf(time.Unix(int64(count), 0)))
		case kind == reflect.String:
			v.SetString(strconv.Itoa(count))
		case kind == reflect.Bool:
			v.SetBool(true)
		case v.CanInt():
			v.SetInt(int64(count))
		case kind == reflect.Map:
			v.Set(reflect.MakeMap(v.Type()))
		case kind == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem(), depth-1)
		case kind == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0), depth-1)
		case kind == reflect.Struct:
			for i := range v.NumField() {
				fill(v.Field(i), depth-1)
			}
		}
	}
	value := new(T)
	fill(reflect.ValueOf(value).Elem(), 9)
	return value
}

// wantCopied checks that each field of got is set, and equals the field of that name in from, if there is one.
func wantCopied(t *testing.T, at string, got, from reflect.Value) {
	t.Helper()
	switch {
	case got.IsZero():
		t.Errorf("%s is lost in conversion", at)
	case !from.IsValid():
	case got.Type() == from.Type():
		if !reflect.DeepEqual(got.Interface(), from.Interface()) {
			t.Errorf("%s is %v, want %v", at, got, from)
		}
	case got.Kind() == reflect.Pointer:
		wantCopied(t, at, got.Elem(), from.Elem())
	case got.Kind() == reflect.Slice:
		wantCopied(t, at, got.Index(0), from.Index(0))
	case got.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(got.Type()) {
			if field.IsExported() && !field.Anonymous {
				wantCopied(t, at+"."+field.Name, got.FieldByIndex(field.Index), from.FieldByName(field.Name))
			}
		}
	case from.CanConvert(got.Type()) && !from.Convert(got.Type()).Equal(got):
		t.Errorf("%s is %v, want %v", at, got, from)
	}
}

// wantCounterparts checks that each field of a public type has one of that name in the planner's.
func wantCounterparts(t *testing.T, public, internal reflect.Type) {
	t.Helper()
	switch {
	case public == internal:
	case public.Kind() == reflect.Slice || public.Kind() == reflect.Pointer:
		wantCounterparts(t, public.Elem(), internal.Elem())
	case public.Kind() == reflect.Struct:
		for field := range public.Fields() {
			if counterpart, ok := internal.FieldByName(field.Name); ok {
				wantCounterparts(t, field.Type, counterpart.Type)
			} else if field.IsExported() {
				t.Errorf("%v.%s does not reach the planner: %v lacks it", public, field.Name, internal)
			}
		}
	}
}

func TestConversionsForgetNoField(t *testing.T) {
	spec := filled[Spec]()
	wantCounterparts(t, reflect.TypeFor[Spec](), reflect.TypeFor[intent.Spec]())
	wantCopied(t, "Spec", reflect.ValueOf(spec.internal()), reflect.ValueOf(spec))

	step := filled[schedule.Step]().Follow(&schedule.Step{Label: schedule.Label{ID: "earlier"}})
	wantCopied(t, "Step", reflect.ValueOf(toStep(step)), reflect.ValueOf(*step))

	domain := *filled[diagnosis.Domain]()
	wantCopied(t, "DomainStatus", reflect.ValueOf(toDomainStatus(domain)), reflect.ValueOf(domain))
}

func TestConversionKeepsEmptyApartFromOmitted(t *testing.T) {
	omitted, empty := (&Spec{}).internal(), (&Spec{Frontends: []Frontend{}}).internal()
	if omitted.Frontends != nil || empty.Frontends == nil {
		t.Errorf("omitted gives %#v, and empty gives %#v", omitted.Frontends, empty.Frontends)
	}
}

// constantsOf returns the string constants of one type in a folder, by name.
func constantsOf(t *testing.T, folder, typ string) map[string]string {
	t.Helper()
	values := map[string]string{}
	names, _ := filepath.Glob(filepath.Join(folder, "*.go"))
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == typ && len(spec.Values) == 1 {
				if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
					values[spec.Names[0].Name] = literal.Value
				}
			}
		}
	}
	if len(values) == 0 {
		t.Fatalf("%s has no constants of the type %s", folder, typ)
	}
	return values
}

func TestPublicConstantsAreThePlanners(t *testing.T) {
	renamed := map[string]string{"ByDNS": "DNSAuthorization", "ByPerProjectDNS": "PerProjectDNSAuthorization", "ByLoadBalancer": "LoadBalancerAuthorization"}
	for _, c := range []struct{ public, pkg, internal string }{
		{"Omitted", "intent", "Omitted"},
		{"Listener", "intent", "Listener"},
		{"CertificateMode", "intent", "CertificateMode"},
		{"Authorization", "intent", "Authorization"},
		{"Method", "schedule", "Method"},
		{"Condition", "schedule", "Condition"},
		{"HazardKind", "hazard", "Kind"},
		{"DomainState", "diagnosis", "State"},
		{"Code", "report", "Code"},
	} {
		public, internal := constantsOf(t, ".", c.public), constantsOf(t, "../internal/"+c.pkg, c.internal)
		for name, value := range internal {
			if counterpart := cmp.Or(renamed[name], strings.TrimPrefix(name, "Until")); public[counterpart] != value {
				t.Errorf("%s.%s is %s, but lbplan.%s is %s", c.pkg, name, value, counterpart, cmp.Or(public[counterpart], "missing"))
			}
		}
		if isInput := c.pkg == "intent"; isInput && len(public) != len(internal) {
			t.Errorf("a spec can say %v, but the planner knows %v", public, internal)
		}
	}
}
