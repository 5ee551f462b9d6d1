package lbplan

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// harms says what it means to an operator that a guarantee fails for a name.
var harms = map[Guarantee]string{
	NameServed:          "%s could stop being served",
	RequestRouted:       "requests for %s could fail or go to the wrong backend",
	ProtectionKept:      "%s could lose some of its protection",
	ResourcesConsistent: "Google could refuse a change to %s, or leave it broken",
}

// Error says what could go wrong, after which step, and why.
func (v *Violation) Error() string {
	text := fmt.Sprintf(cmp.Or(harms[v.Guarantee], "%s could be harmed"), cmp.Or(v.Name, "the load balancer"))
	if v.lastWrite != "" {
		text += fmt.Sprintf(" after the step %q", v.lastWrite)
	}
	return text + ": " + v.Detail
}

// lastWriteOf names the last of some steps that changes anything, as the plan's text does.
func (p *Plan) lastWriteOf(indexes []int) (title string) {
	for _, i := range indexes {
		if step := &p.Steps[i]; step.Wait == nil {
			title = cmp.Or(strings.Trim(step.Action+": "+step.Subject, ": "), string(step.ID))
		}
	}
	return title
}

// waysOut says how to split a change so that a guarantee holds.
var waysOut = map[Guarantee]string{
	NameServed:          "first add the new certificate, frontend or record and apply; remove the old one once `safelb status` shows the name served",
	RequestRouted:       "first add the new backends and apply; change the routes once they are healthy; remove the old ones last",
	ProtectionKept:      "first give the new backend or proxy the same protection and apply; move the requests after that",
	ResourcesConsistent: "first add or free what that resource needs and apply; change or remove it after that",
}

// refusePlan adds the way out to what [Verify] found in a plan that was just made.
func refusePlan(err error) error {
	if v, ok := errors.AsType[*Violation](err); ok {
		return fmt.Errorf("safelb found no safe way to make this change in one run, because %w.\nCheck that the spec says what you mean. If it does, make the change in parts: %s", err, waysOut[v.Guarantee])
	}
	if errors.Is(err, ErrUndecided) {
		return fmt.Errorf("safelb cannot show that this change is safe, because %w.\nMake it in smaller parts, such as routes, certificates and frontends one at a time, and apply each", err)
	}
	return fmt.Errorf("the planner has a fault; please report it: %w", err)
}
