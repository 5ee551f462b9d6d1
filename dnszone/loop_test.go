package dnszone_test

import (
	"slices"
	"testing"
)

// The aliases end at b, which exists only for the record beneath it. Without that, * answers for b.
func TestARemovalThatClosesALoopIsMendedInTheSameRun(t *testing.T) {
	for _, c := range []planCase{
		{name: "pruning", live: of("_s.b A OLD"), prune: true},
		{name: "a domain that leaves", live: of("c.b A OLD"), leaving: of("c.b")},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.live, c.hosts = append(c.live, "_s.a A OLD", "* CNAME "+absolute("x.a")), of("*", "x.a")
			c.records = of("x.a CNAME " + absolute("b"))
			s := c.scenario()
			changes, err := s.plan(s.Live)
			if err != nil {
				t.Fatal(err)
			}
			final := newModel(s.Live)
			for _, change := range changes {
				if err := final.apply(change); err != nil {
					t.Fatal(err)
				}
			}
			if got := final.lookup(absolute("x.a")); !slices.Equal(got, []string{newIP}) {
				t.Errorf("x.a resolves to %v after %q", got, describe(changes))
			}
			if second, err := s.plan(final.sets()); len(second) > 0 || err != nil {
				t.Errorf("second plan: %q, %v", describe(second), err)
			}
		})
	}
}
