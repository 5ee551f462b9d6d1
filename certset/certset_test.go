package certset_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/refs"
)

func TestNormalize(t *testing.T) {
	for typed, want := range map[string]string{
		"WWW.Example.COM.": "www.example.com", " *.Example.com ": "*.example.com", "Bücher.example": "xn--bcher-kva.example",
		"r3---sn.example.com": "r3---sn.example.com", "faß.de": "xn--fa-hia.de",
		"": "", "localhost": "", "https://example.com": "", "example.com:443": "", "a.*.example.com": "", "*": "", "*.com": "",
		"a..example.com": "", "example.com..": "", "-a.example.com": "", "a b.example.com": "", "_a.example.com": "", "192.0.2.1": "",
		strings.Repeat("a", 64) + ".com": "",
	} {
		if got, err := certset.Normalize(typed); got != want || (err != nil) != (want == "") {
			t.Errorf("Normalize(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestWildcardCoversOneLabel(t *testing.T) {
	for host, want := range map[string]bool{"a.example.com": true, "*.example.com": true, "example.com": false, "a.b.example.com": false, "*.b.example.com": false} {
		if certset.Covers("*.example.com", host) != want {
			t.Errorf("%s: want %t", host, want)
		}
	}
}

// live reads "NAME=a,b", where the name's first letter gives the state: issued, pending,
// failed, renewal failed, or uploaded. A name that ends in 2 is a retry.
func live(text string) (certificates []*certset.Certificate) {
	states := map[byte]certset.State{'i': certset.Issued, 'u': certset.Issued, 'f': certset.Failed, 'r': certset.RenewalFailed}
	for _, field := range strings.Fields(text) {
		name, names, _ := strings.Cut(field, "=")
		certificates = append(certificates, &certset.Certificate{
			Ref: refs.Ref{Name: name}, Names: strings.Split(names, ","), State: states[name[0]], Managed: name[0] != 'u', Retry: strings.HasSuffix(name, "2"),
		})
	}
	return certificates
}

func show(certificates []*certset.Certificate) string {
	var names []string
	for _, c := range certificates {
		switch {
		case !c.Ref.IsZero():
			names = append(names, c.Ref.Name)
		case c.Retry:
			names = append(names, "retry:"+strings.Join(c.Names, ","))
		default:
			names = append(names, "new:"+strings.Join(c.Names, ","))
		}
	}
	return strings.Join(names, " ")
}

func TestPlanList(t *testing.T) {
	for name, c := range map[string]struct{ domains, attached, spare, pinned, want string }{
		"nothing to do":               {"a b", "i=a,b", "", "", ""},
		"appended":                    {"a b c", "i=a,b", "", "", "i new:c"},
		"shared one loses a name":     {"a", "i=a,b", "", "", "i new:a | new:a after new:a"},
		"unwanted goes at once":       {"a", "ib=b ia=a", "", "", "ia"},
		"an issued one stands first":  {"a c", "ib=b p=c ia=a", "", "", "ia p"},
		"a spare is taken up":         {"a b", "ia=a", "p=b", "", "ia p"},
		"an upload swaps in place":    {"a b", "ia=a ib=b", "", "u=a", "u ib"},
		"replaced once":               {"a b", "ia=a f=b", "", "", "ia retry:b"},
		"never twice":                 {"a b", "ia=a f2=b", "", "", ""},
		"a retry that served":         {"a", "r2=a", "", "", "r2 new:a | new:a after new:a"},
		"the last that serves stays":  {"a", "i=a,b f2=a", "", "", ""},
		"packed when slots are short": {"a b c d e", "ia=a", "", "", "ia new:b,d new:c,e"},
		"proven names stay apart":     {"a b c d x", "i=a,b,z ic=c", "", "", "i ic new:a,b new:d,x | ic new:a,b new:d,x after new:a,b"},
		"unproven wait for a slot":    {"a b c x", "ia=a,y ib=b,z ic=c", "", "", "ia ib ic new:a,b | ib ic new:a,b after new:a,b | ic new:a,b after new:a,b | ic new:a,b new:x"},
	} {
		plan, err := certset.PlanList(certset.Wish{Domains: strings.Fields(c.domains), Attached: live(c.attached), Spare: live(c.spare), Pinned: live(c.pinned)}, 4)
		var moves []string
		for _, move := range plan.Moves {
			moves = append(moves, strings.TrimSuffix(show(move.List)+" after "+show(move.Needs), " after "))
		}
		if got := strings.Join(moves, " | "); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestPlanListRefuses(t *testing.T) {
	if _, err := certset.PlanList(certset.Wish{Domains: []string{"a", "b", "c"}, Attached: live("ia=a ib=b")}, 3); !errors.Is(err, certset.ErrNoSlot) {
		t.Errorf("the last slot was taken: %v", err)
	}
	if _, err := certset.PlanList(certset.Wish{Domains: []string{strings.Repeat("a", 65)}}, certset.ComputeSlots); !errors.Is(err, certset.ErrLongName) {
		t.Errorf("a long name stands first: %v", err)
	}
}

func TestRateLimitedIsHeld(t *testing.T) {
	attached := live("f=a")
	attached[0].RateLimited = true
	if s := certset.Select(certset.Wish{Domains: []string{"a"}, Attached: attached}); len(s.Final) > 0 || !slices.Equal(s.Held, attached) {
		t.Errorf("%+v", s)
	}
}

func ExamplePlanList() {
	shared := &certset.Certificate{Ref: refs.Ref{Name: "shared"}, Names: []string{"old.example.com", "www.example.com"}, State: certset.Issued, Managed: true}
	plan, _ := certset.PlanList(certset.Wish{Domains: []string{"www.example.com"}, Attached: []*certset.Certificate{shared}}, certset.ComputeSlots)
	for _, move := range plan.Moves {
		fmt.Printf("a list of %d, once %d new ones serve\n", len(move.List), len(move.Needs))
	}
	// Output:
	// a list of 2, once 0 new ones serve
	// a list of 1, once 1 new ones serve
}
