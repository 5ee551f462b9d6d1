package plan

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/diagnosis"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/plan/quotas"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Admit returns the domains that can be planned and have room, as the spec spells them,
// and a problem for each of the others.
func Admit(spec *intent.Spec, live *world.Live) (admitted []string, left []report.Problem, err error) {
	a := newAdmission(New, spec, live)
	for leftAny := true; leftAny; {
		trial, err := a.plan()
		if err != nil {
			return nil, nil, err
		}
		leftAny = a.leaveHazardous(trial) || a.leaveWithoutQuota(trial)
	}
	for i, typed := range spec.Domains {
		if problem, isLeft := a.left[nameOf(typed)]; isLeft {
			problem.Domain, problem.Path = typed, report.Element("domains", i)
			left = append(left, problem)
		}
	}
	return a.without(nil).Domains, left, nil
}

// Status reports on each domain. A trial plan shows which are refused, and whether a frontend is yet to open.
func Status(spec *intent.Spec, live *world.Live) ([]diagnosis.Domain, error) {
	d, err := Start(spec, live)
	if err != nil {
		return nil, err
	}
	a := newAdmission(New, spec, live)
	trial, _ := a.plan() // a spec that cannot be planned as a whole still has a status
	domains := diagnosis.Status(d, trial.createdRules()...)
	for i, domain := range domains {
		if problem, isLeft := a.left[domain.Name]; isLeft && len(spec.Domains) > 0 {
			domains[i] = diagnosis.Refusal(domain.Name, problem)
		}
	}
	return domains, d.Err()
}

// createdRules returns the forwarding rules that a plan makes. A nil one makes none.
func (r *Result) createdRules() (rules []refs.Ref) {
	for _, s := range cmp.Or(r, &Result{}).Steps {
		if s.Does(schedule.Insert) && s.Write.Resource.Kind == refs.ForwardingRules {
			rules = append(rules, s.Write.Resource)
		}
	}
	return rules
}

// An admission leaves domains out of a spec until the rest can be planned. The planner itself
// says which, so there is no second set of rules to keep in step with it.
type admission struct {
	planner Planner
	spec    *intent.Spec
	live    *world.Live
	left    map[string]report.Problem // by name
	before  func() holdings
}

// holdings are what the spec has before any plan.
type holdings struct {
	*converge.Draft // nil if the spec is refused whatever its domains
	source          world.CertificateSource
}

func newAdmission(planner Planner, spec *intent.Spec, live *world.Live) *admission {
	a := &admission{planner: planner, spec: spec, live: live, left: map[string]report.Problem{}}
	a.before = sync.OnceValue(func() holdings {
		// Any sound list finds the same load balancer.
		sound := *spec
		sound.Domains, sound.Certificates.SelfManaged = []string{"example.com"}, nil
		d, err := Start(&sound, live)
		if err != nil {
			return holdings{}
		}
		return holdings{d, d.CertificateSource()}
	})
	return a
}

// has reports whether a name has its place: an entry that the spec may change, or a certificate in the list.
func (h holdings) has(name string) bool {
	if h.source.Map.IsZero() {
		return len(h.source.Offers(name)) > 0 || h.mayServePlain(name)
	}
	entry, exists := h.source.Entries[name]
	return exists && h.MayChange(entry)
}

// serves reports whether leaving a name out could take it down.
func (h holdings) serves(name string) bool {
	return h.has(name) && h.source.Serves(name) || h.mayServePlain(name)
}

// mayServePlain is for a load balancer without HTTPS, where no certificate shows which names it serves.
func (h holdings) mayServePlain(name string) bool {
	if h.Draft == nil || !h.LB.HTTPS.IsZero() || len(h.LB.Rules) == 0 {
		return false
	}
	_, err := certset.Normalize(name)
	return err == nil
}

// nameOf returns the one spelling of a domain, or the text itself if it is none.
func nameOf(typed string) string {
	if name, err := certset.Normalize(typed); err == nil {
		return name
	}
	return typed
}

// without returns the spec less the domains that are left out, and some more.
func (a *admission) without(more []string) *intent.Spec {
	if len(a.left)+len(more) == 0 {
		return a.spec
	}
	spec, isAmongMore := *a.spec, lists.Set(more)
	spec.Domains = slices.DeleteFunc(slices.Clone(spec.Domains), func(typed string) bool {
		name := nameOf(typed)
		_, isLeft := a.left[name]
		return isLeft || isAmongMore[name]
	})
	return &spec
}

// names returns the domains that are not left out, and those of them that have no place yet.
func (a *admission) names() (all, added []string) {
	all = lists.Distinct(lists.Map(a.without(nil).Domains, nameOf))
	return all, lists.Filter(all, func(name string) bool { return !a.before().has(name) })
}

// plan plans, and leaves out what is refused, until there is a plan or no domain is to blame.
func (a *admission) plan() (*Result, error) {
	for {
		result, err := a.planner(a.without(nil), a.live)
		problems, _ := errors.AsType[report.Problems](err)
		if !a.leaveRefused(problems) && !a.leaveOverflow(problems) {
			return result, a.inPlace(problems, err)
		}
	}
}

// inPlace gives the problems that remain the paths that their domains have in the whole spec.
func (a *admission) inPlace(problems report.Problems, err error) error {
	if len(problems) == 0 || len(a.left) == 0 {
		return err
	}
	index := map[string]int{}
	for i, typed := range slices.Backward(a.spec.Domains) {
		index[typed] = i
	}
	for i, problem := range problems {
		if problem.Domain != "" {
			problems[i].Path = report.Element("domains", index[problem.Domain])
		}
	}
	return problems
}

// leaveRefused leaves out each domain that has a problem, unless that would take down one that is served.
func (a *admission) leaveRefused(problems report.Problems) (leftAny bool) {
	for _, problem := range problems {
		name := nameOf(problem.Domain)
		_, isLeft := a.left[name]
		isOfDomain := problem.Domain != "" || problem.Code == report.InvalidDomain && !isOfList(problem)
		if isOfDomain && !isLeft && !a.before().serves(name) {
			a.left[name], leftAny = problem, true
		}
	}
	return leftAny
}

func isOfList(p report.Problem) bool { return p.Path == "domains" }

// leaveOverflow handles a problem with the list as a whole, by searching for the first new name that brings it about.
func (a *admission) leaveOverflow(problems report.Problems) (leftAny bool) {
	if !slices.ContainsFunc(problems, isOfList) {
		return false
	}
	all, added := a.names()
	problemWith := func(first int) (report.Problem, bool) {
		_, err := a.planner(a.without(added[first:]), a.live)
		problems, _ := errors.AsType[report.Problems](err)
		if i := slices.IndexFunc(problems, isOfList); i >= 0 {
			return problems[i], true
		}
		return report.Problem{}, false
	}
	if _, failsAnyway := problemWith(0); len(added) == 0 || failsAnyway && len(all) > len(added) {
		return false
	}
	culprit := sort.Search(len(added)-1, func(i int) bool {
		_, fails := problemWith(i + 1)
		return fails
	})
	problem, _ := problemWith(culprit + 1)
	if problem.Code == report.InvalidDomain {
		a.left[added[culprit]] = problem
		return true
	}
	problem.Code = report.NoSlot
	for _, name := range added[culprit:] {
		a.left[name] = problem
	}
	return true
}

// leaveHazardous leaves out the new names that have a hazard, since one that is not allowed stops the whole plan.
func (a *admission) leaveHazardous(trial *Result) (leftAny bool) {
	isAdded := sync.OnceValue(func() map[string]bool {
		_, added := a.names()
		return lists.Set(added)
	})
	for _, s := range trial.Steps {
		for _, h := range s.Hazards {
			if isAdded()[h.Subject] {
				a.left[h.Subject], leftAny = report.Problem{Code: report.AllowHazard, Message: h.Message}, true
			}
		}
	}
	return leftAny
}

// leaveWithoutQuota leaves out the new names whose creations in a plan would be refused.
func (a *admission) leaveWithoutQuota(trial *Result) (leftAny bool) {
	if len(trial.Steps) == 0 || a.before().Draft == nil {
		return false
	}
	all, added := a.names()
	waiting := quotas.Admit(a.before().World, trial.Steps, all, added)
	for name, why := range waiting {
		a.left[name] = report.Problem{Code: report.NoQuota, Message: why}
	}
	return len(waiting) > 0
}
