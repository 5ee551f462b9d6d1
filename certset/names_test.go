package certset_test

import (
	"slices"
	"testing"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/refs"
)

func TestAnySpellingOfAName(t *testing.T) {
	live := &certset.Certificate{Ref: refs.Ref{Name: "live"}, Names: []string{"*.Example.com", "Bücher.test."}, State: certset.Issued, Managed: true}
	for _, host := range []string{"WWW.example.com", "www.example.com.", "bücher.test", "xn--bcher-kva.test"} {
		if !live.Covers(host) {
			t.Errorf("%s is not covered", host)
		}
	}
	if !certset.Covers("A.test.", "a.TEST") || certset.Wildcard("A.B.test.") != "*.b.test" || certset.Base("*.B.test.") != "b.test" {
		t.Error("a name was not normalised")
	}

	desired := certset.Wish{
		Domains:  []string{"*.EXAMPLE.com.", "bücher.test", "New.test", "new.test."},
		Attached: []*certset.Certificate{live},
	}
	plan, err := certset.PlanList(desired, certset.ComputeSlots)
	if err != nil || len(plan.Retirements) > 0 {
		t.Fatalf("got %+v, %v", plan, err)
	}
	for _, s := range []certset.Selection{certset.Select(desired), plan.Selection} {
		if len(s.Final) != 2 || s.Final[0] != live || !slices.Equal(s.Final[1].Names, []string{"new.test"}) ||
			!slices.Equal(s.For["bücher.test"], s.Final[:1]) || !slices.Equal(s.For["new.test"], s.Final[1:]) {
			t.Errorf("got %+v, want the live certificate and one for new.test", s)
		}
	}
	if live.Names[0] != "*.Example.com" || desired.Domains[2] != "New.test" {
		t.Error("an argument changed")
	}
}
