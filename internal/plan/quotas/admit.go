package quotas

import (
	"fmt"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Admit shares out what the quotas leave among the new names of those listed, given a plan's steps and the world before them.
// It returns the names that must wait, each with the reason.
//
// What the plan creates for any other purpose comes first, then the names that an earlier run began,
// then the rest in order. A deletion makes room only once it is done, since it may wait for long.
func Admit(w *world.World, steps []*schedule.Step, listed, names []string) (waiting map[string]string) {
	b := budget{World: w, quotas: map[key]*world.Quota{}, spent: map[*schedule.Write]bool{}}
	isNew, needs := lists.Set(names), map[string][]*schedule.Write{}
	isListed := lists.Set(listed)
	for _, s := range steps {
		if !s.Does(schedule.Insert) {
			continue
		}
		users := lists.Filter(namesOf(s.Write.Resource, s.Write.Body), func(name string) bool { return isListed[name] })
		if len(users) == 0 || slices.ContainsFunc(users, func(name string) bool { return !isNew[name] }) {
			b.spend(s.Write)
		}
		for _, name := range users {
			needs[name] = append(needs[name], s.Write)
		}
	}
	waiting = map[string]string{}
	for _, name := range firstThose(names, begun(w)) {
		if why := b.lacks(needs[name]); why != "" {
			waiting[name] = why
		} else {
			b.spend(needs[name]...)
		}
	}
	return waiting
}

// namesOf returns the names that a resource can serve or prove.
func namesOf(r refs.Ref, content body.Object) []string {
	switch r.Kind {
	case refs.Certificates, refs.SSLCertificates:
		return view.Certificate(content).Names()
	case refs.CertificateMapEntries:
		return []string{view.Entry(content).Host()}
	case refs.DNSAuthorizations:
		domain := view.Authorization(content).Domain()
		return []string{domain, "*." + domain}
	}
	return nil
}

// begun tells the names that have an authorization or a certificate of the spec's. Their owners may have published its CNAME.
func begun(w *world.World) func(name string) bool {
	bases := map[string]bool{}
	for _, kind := range []refs.Kind{refs.DNSAuthorizations, refs.Certificates, refs.SSLCertificates} {
		for _, r := range w.Ours(kind) {
			for _, name := range namesOf(r, w.Raw(r)) {
				bases[certset.Base(name)] = true
			}
		}
	}
	return func(name string) bool { return bases[certset.Base(name)] }
}

// A budget counts creations against their quotas.
type budget struct {
	*world.World
	quotas map[key]*world.Quota // nil where the limit is not known
	spent  map[*schedule.Write]bool
}

// quotaOf returns the quota that a creation has yet to be counted against, or nil.
func (b budget) quotaOf(creation *schedule.Write) *world.Quota {
	k, isKnown := keyOf(b.World, creation.Resource, creation.Body)
	if !isKnown || b.spent[creation] {
		return nil
	}
	if _, seen := b.quotas[k]; !seen {
		q, wasRead := quotaFor(b.World, k)
		if b.quotas[k] = &q; wasRaised(q, wasRead) {
			b.quotas[k] = nil
		}
	}
	return b.quotas[k]
}

func (b budget) spend(creations ...*schedule.Write) {
	for _, creation := range creations {
		if q := b.quotaOf(creation); q != nil {
			q.Usage++
		}
		b.spent[creation] = true
	}
}

// lacks says which quota has no room for one of a name's creations, or returns "".
func (b budget) lacks(creations []*schedule.Write) string {
	for _, creation := range creations {
		if q := b.quotaOf(creation); q != nil && q.Usage >= q.Limit {
			return fmt.Sprintf("it waits for room in the quota %s, which allows %d of the kind %q", q.Metric, q.Limit, kinds.Of(creation.Resource.Kind).Noun)
		}
	}
	return ""
}
