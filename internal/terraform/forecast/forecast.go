// Package forecast says what applying a Terraform plan will do to the load balancers in it.
//
// The plan's resources go in, in the API's terms. Their calls are played out in Terraform's order:
// each is held against Google's rules, and one that is refused stops all that depends on it. Package
// exposure then compares the world before with the world that the apply leaves. Out come the
// findings, each with its address and with advice, and the requests that change their route.
package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/terraform/provider"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/routes"
)

// Refused is the kind of finding for a call that Google will turn down.
const Refused hazard.Kind = "refused"

// Result is a forecast. Package lbplan/terraform documents its parts.
type Result struct {
	Findings []Finding
	Moves    []Move
	Notes    []string
	Changes  int
}

// Finding is one thing that the apply breaks, or may.
type Finding struct {
	hazard.Hazard
	Address, Resource string
	Lasts             time.Duration
	IsPossible        bool
	Advice
}

// Advice says what to do instead. It has at most one example.
type Advice struct{ Text, HCL, Spec string }

// Move holds the requests that one change routes differently.
type Move struct {
	Address, URLMap string
	routes.Difference
}

// Make returns the forecast of a plan.
func Make(file *tffile.File) Result {
	e := newEstate(provider.Read(file), file.Made)
	result := Result{Changes: len(e.changing)}
	if file.IsPartial {
		result.Notes = append(result.Notes, "Terraform has deferred some changes to a later plan. Check that one too.")
	}
	if len(e.changing) == 0 {
		return result
	}
	first := play(e, nil)
	result.Findings = first.findings()
	// The file does not show create_before_destroy on what is only deleted, so both orders are played.
	if len(first.mayGoLast) > 0 {
		result.Findings = either(result.Findings, play(e, first.mayGoLast).findings())
	}
	result.Moves = e.moves()
	slices.SortStableFunc(result.Findings, func(a, b Finding) int { return cmp.Compare(urgency(a.Kind), urgency(b.Kind)) })
	hideSecrets(&result, e.all)
	return result
}

func urgency(kind hazard.Kind) int {
	return map[hazard.Kind]int{hazard.Outage: -3, hazard.DropsDomain: -2, Refused: -1, hazard.Unproven: 1}[kind]
}

// either joins the findings of the two orders. What only one has is no more than possible.
func either(deletedFirst, deletedLast []Finding) []Finding {
	key := func(f Finding) [3]string { return [3]string{string(f.Kind), f.Subject, f.Loss} }
	inFirst, inLast := lists.Set(lists.Map(deletedFirst, key)), lists.Set(lists.Map(deletedLast, key))
	for i, f := range deletedFirst {
		if deletedFirst[i].IsPossible = f.IsPossible || !inLast[key(f)]; !inLast[key(f)] && f.Kind == Refused {
			deletedFirst[i].Message += " It goes through only if the resource was last applied with create_before_destroy."
		}
	}
	for _, f := range deletedLast {
		if !inFirst[key(f)] {
			f.IsPossible, f.Message = true, f.Message+" That is if the refused deletion goes through."
			deletedFirst = append(deletedFirst, f)
		}
	}
	return deletedFirst
}

func lasting(d time.Duration) string {
	if d == 0 {
		return "It does not end by itself."
	}
	return fmt.Sprintf("It lasts up to about %s.", human.Duration(d))
}
