package main

import (
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
)

// FuzzAllow checks that a value of --allow covers the hazard that it names, and no other.
func FuzzAllow(f *testing.F) {
	for _, value := range []string{"outage", "outage=", "drops-domain=Old.example.com.", "weakens-security=web:iap", "outage=.", "refused=a=b"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		allowed := findingAllowance{allowance{}}
		if allowed.Set(value) != nil {
			if len(allowed.allowance) > 0 {
				t.Errorf("it is refused, and allows %v", allowed)
			}
			return
		}
		named, subject, hasSubject := strings.Cut(value, "=")
		for _, kind := range lbplan.HazardKinds() {
			isNamed := string(kind) == named
			if got := allowed.covers(lbplan.Hazard{Kind: kind, Subject: subject}); got != isNamed {
				t.Errorf("covers its subject's %s: %v", kind, got)
			}
			if got := allowed.covers(lbplan.Hazard{Kind: kind, Subject: "not-" + subject}); got != (isNamed && !hasSubject) {
				t.Errorf("covers another subject's %s: %v", kind, got)
			}
		}
	})
}
