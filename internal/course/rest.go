package course

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// CheckUnderWay returns an error unless some of a plan's writes, and nothing else,
// explain how all that it changes or builds on stands now.
func CheckUnderWay(saved *lbplan.Plan, live *lbplan.State) error {
	writes := writesOf(saved, live)
	for _, r := range sorted(saved.Relies) {
		if writes[r] == nil && kinds.Digest(r.Kind, shareOf(saved).Of(r, live.Get(r))) != saved.Relies[r] { // a label may be written all the same
			return changed(r)
		}
	}
	for _, r := range sorted(writes) {
		if !versionsOf(saved, writes[r], live).include(shareOf(saved).Of(r, live.Get(r))) {
			return changed(r)
		}
	}
	items := itemsOf(saved, live)
	for _, key := range items.keys {
		if !slices.Contains(items.versions[key], items.live(key)) {
			return changed(key)
		}
	}
	return nil
}

// CheckRest returns an error unless a later plan, made from live, does just what is left of a saved one.
// It must write to nothing else, leave everything as the saved one would, and have no other hazard.
// Its requests need not be the same: two writes may have become one while nothing ran.
func CheckRest(saved, later *lbplan.Plan, live *lbplan.State) error {
	if err := cmp.Or(checkResourcesLeft(saved, later, live), checkItemsLeft(saved, later, live)); err != nil {
		return err
	}
	withoutMessage := func(h lbplan.Hazard) lbplan.Hazard { return lbplan.Hazard{Kind: h.Kind, Subject: h.Subject} }
	if added := lists.OnlyIn(lists.Map(later.Hazards(), withoutMessage), lists.Map(saved.Hazards(), withoutMessage)); len(added) > 0 {
		return fmt.Errorf("what is left has the new hazard %s for %s", added[0].Kind, added[0].Subject)
	}
	return nil
}

func checkResourcesLeft(saved, later *lbplan.Plan, live *lbplan.State) error {
	reviewed, left := writesOf(saved, live), writesOf(later, live)
	for _, r := range sorted(left) {
		isNew := func(w *lbplan.Write) bool {
			isAlike := func(old *lbplan.Write) bool { return old.Method == w.Method && createAlike(old, w) }
			switch w.Method {
			case lbplan.Insert, lbplan.Delete:
				return !slices.ContainsFunc(reviewed[r], isAlike)
			}
			return reviewed[r] == nil && !isBookkeeping(w)
		}
		if slices.ContainsFunc(left[r], isNew) {
			return differs(r)
		}
	}
	for _, r := range sorted(reviewed) {
		end := live.Get(r)
		for _, w := range left[r] {
			end = after(w, end)
		}
		if !versionsOf(saved, reviewed[r], live).endIn(shareOf(saved).Of(r, end)) {
			return differs(r)
		}
	}
	return nil
}

func checkItemsLeft(saved, later *lbplan.Plan, live *lbplan.State) error {
	reviewed, left := itemsOf(saved, live), itemsOf(later, live)
	if added := lists.OnlyIn(left.keys, reviewed.keys); len(added) > 0 {
		return differs(added[0])
	}
	for _, key := range reviewed.keys {
		end := reviewed.live(key)
		if versions := left.versions[key]; versions != nil {
			end = last(versions)
		}
		if end != last(reviewed.versions[key]) {
			return differs(key)
		}
	}
	return nil
}

func changed(what fmt.Stringer) error {
	return fmt.Errorf("%s was changed after the plan was made, and not by the plan", what)
}

func differs(what fmt.Stringer) error {
	return fmt.Errorf("the spec now asks for something else of %s than the plan does", what)
}

func sorted[V any](m map[refs.Ref]V) []refs.Ref { return slices.SortedFunc(maps.Keys(m), refs.Compare) }

func last[T any](list []T) T { return list[len(list)-1] }
