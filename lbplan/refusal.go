package lbplan

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Error says what could go wrong, why, and after which step.
func (v *Violation) Error() string {
	v = cmp.Or(v, &Violation{})
	if v.lastWrite == "" {
		return v.Detail
	}
	return fmt.Sprintf("%s That can happen after the step %q", v.Detail, v.lastWrite)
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
		return fmt.Errorf("safelb found no safe way to make this change in one run. %w.\nCheck that the spec says what you mean. If it does, make the change in parts: %s", err, waysOut[v.Guarantee])
	}
	if errors.Is(err, ErrUndecided) {
		return fmt.Errorf("safelb cannot show that this change is safe, because %w.\nMake it in smaller parts, such as routes, certificates and frontends one at a time, and apply each", err)
	}
	return fmt.Errorf("the planner has a fault; please report it: %w", err)
}
