package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
)

// allowance is the value of --allow. A hazard without a subject stands for its whole kind.
type allowance map[lbplan.Hazard]bool

func (allowance) String() string { return "" }
func (allowance) Type() string   { return "HAZARD[=SUBJECT]" }

func (a allowance) Set(value string) error {
	kind, subject, hasSubject := strings.Cut(value, "=")
	if known := words(lbplan.HazardKinds()); !slices.Contains(known, kind) {
		return fmt.Errorf("the hazards are %s", strings.Join(known, ", "))
	}
	if hasSubject && subject == "" { // an unset variable must not allow every subject
		return errors.New("no subject follows the =")
	}
	a[allowanceKey(lbplan.HazardKind(kind), subject)] = true
	return nil
}

func (a allowance) covers(h lbplan.Hazard) bool {
	return a[allowanceKey(h.Kind, "")] || a[allowanceKey(h.Kind, h.Subject)] || a[allowanceKey(h.Kind, h.Name())]
}

func allowanceKey(kind lbplan.HazardKind, subject string) lbplan.Hazard {
	if len(subject) > 1 {
		subject = strings.TrimSuffix(subject, ".")
	}
	return lbplan.Hazard{Kind: kind, Subject: strings.ToLower(subject)}
}

// consent returns an error unless each hazard of what would run is allowed and the operator agrees.
func (a *app) consent(ctx context.Context, screen *stream, plan *lbplan.Plan, f applyFlags) error {
	clearance := plan.Clearance(f.allow.covers)
	if refused := clearance.Refused; len(refused) > 0 {
		return fmt.Errorf("nothing was written: %s not allowed. To accept the risk, add:\n%s",
			human.Count(len(refused), "hazard"), allowFlags(refused))
	}
	switch {
	case f.yes:
		return nil
	case a.keyboard == nil:
		return errors.New("nothing was written: there is no terminal to ask on; pass --yes to apply without asking")
	}
	screen.text("\n")
	if held := len(clearance.Held); held > 0 {
		a.log.text("Apply this plan, but keep " + human.Count(held, "forwarding rule") + " and hold back the steps that follow? Type yes: ")
	} else {
		a.log.text("Apply this plan? Type yes: ")
	}
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.keyboard).ReadString('\n') // no line is no consent
		answer <- line
	}()
	select {
	case <-ctx.Done():
		a.log.text("\n")
		return ctx.Err()
	case line := <-answer:
		if !strings.EqualFold(strings.TrimSpace(line), "yes") {
			return errors.New("nothing was written: the answer was not yes")
		}
		return nil
	}
}

// allowFlags names each subject, unless a kind has too many to type.
func allowFlags(hazards []lbplan.Hazard) string {
	var flags []string
	for _, like := range lists.Group(hazards, func(h lbplan.Hazard) lbplan.HazardKind { return h.Kind }) {
		if len(like) > maxListed {
			like = []lbplan.Hazard{{Kind: like[0].Kind}}
		}
		for _, hazard := range like {
			flags = append(flags, human.Escape(hazard.AllowFlag()))
		}
	}
	return strings.Join(lists.Distinct(flags), " ")
}
