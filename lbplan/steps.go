package lbplan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/graph"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// How long Google takes after a write is done. No API field shows any of these.
const (
	configDelay      = 5 * time.Minute  // a change reaches every front end
	frontendDelay    = 10 * time.Minute // a new forwarding rule answers everywhere
	drainDelay       = 10 * time.Minute // nothing uses what was let go
	uploadedDelay    = 15 * time.Minute // an uploaded certificate is served
	certificateDelay = 30 * time.Minute // an issued managed certificate, or a map, is served
	migrationDelay   = 6 * time.Minute  // one stage of a migration takes effect
	issuanceEstimate = time.Hour
	unknownTTL       = time.Hour // assumed for a name outside the spec's zones
)

// A step is a Step whose edges can still be added to.
type step struct {
	Step
	after []*step
	among []*step // see Wait.Among
}

func (s *step) String() string { return string(s.ID) }

// follow adds edges, and skips nil steps. A nil step is work that is not needed.
func (s *step) follow(earlier ...*step) *step {
	for _, e := range earlier {
		if s != nil && e != nil && e != s {
			s.after = append(s.after, e)
		}
	}
	return s
}

func (s *step) risk(kind HazardKind, subject, format string, args ...any) {
	s.Hazards = append(s.Hazards, Hazard{Kind: kind, Subject: subject, Message: fmt.Sprintf(format, args...)})
}

// about changes how a step is shown.
func (s *step) about(action, subject string) *step {
	s.Action, s.Subject = cmp.Or(action, s.Action), cmp.Or(subject, s.Subject)
	return s
}

// A schedule is the graph being built, with what it does to each resource.
type schedule struct {
	steps []*step
	byID  map[StepID]*step
	gate  []*step // what every write from now on follows

	last     map[refs.Ref]*step   // the latest write to a resource
	usable   map[refs.Ref]*step   // after which others may start to refer to it
	released map[refs.Ref][]*step // the writes that stop referring to it
	edited   map[refs.Ref]edits   // its last writes, if they do not follow each other
}

func newSchedule() schedule {
	return schedule{
		byID: map[StepID]*step{}, last: map[refs.Ref]*step{}, usable: map[refs.Ref]*step{},
		released: map[refs.Ref][]*step{}, edited: map[refs.Ref]edits{},
	}
}

// stepID names work on a resource, leaving out the project, which a plan has one of.
func stepID(verb string, r refs.Ref) StepID {
	return StepID(verb + " " + strings.TrimPrefix(r.String()[len("projects/"):], r.Project+"/"))
}

func (s *schedule) add(content Step) *step {
	for id, n := content.ID, 2; s.byID[content.ID] != nil; n++ {
		content.ID = id + StepID(" #"+strconv.Itoa(n))
	}
	added := &step{Step: content}
	s.byID[content.ID] = added
	s.steps = append(s.steps, added)
	return added
}

// wait adds a wait, or returns the one that has its ID already.
func (s *schedule) wait(content Step, wait Wait, after ...*step) *step {
	if existing := s.byID[content.ID]; existing != nil {
		return existing
	}
	content.Wait = &wait
	return s.add(content).follow(after...)
}

func (s *schedule) pause(content Step, d time.Duration, after ...*step) *step {
	return s.wait(content, Wait{Until: Elapsed, Duration: d}, after...)
}

// enough returns a wait until n of the steps are done, whichever they are.
func (s *schedule) enough(content Step, n int, among []*step) *step {
	wait := s.wait(content, Wait{Until: Enough, Count: n, Among: lists.Map(among, func(s *step) StepID { return s.ID })})
	wait.among = among
	return wait
}

// settled returns a wait until r's content, as written so far, has reached every front end.
func (s *schedule) settled(r refs.Ref, reason string) *step {
	id := stepID("settle", r)
	if last := s.last[r]; last != nil {
		id = "settle " + last.ID
	}
	return s.pause(Step{ID: id, Action: "let a change spread", Subject: r.Name, Reason: reason}, configDelay, s.last[r])
}

// sorted returns the finished steps, each after those that it follows.
func (s *schedule) sorted() ([]Step, error) {
	order, err := graph.Sort(s.steps, func(n *step) []*step { return append(slices.Clip(n.after), n.among...) })
	if err != nil {
		return nil, fmt.Errorf("no safe order was found; make the change in smaller parts: %w", err)
	}
	steps := make([]Step, len(order))
	for i, n := range order {
		steps[i] = n.Step
		for _, earlier := range n.after {
			steps[i].After = append(steps[i].After, earlier.ID)
		}
		slices.Sort(steps[i].After)
		steps[i].After = slices.Compact(steps[i].After)
	}
	return steps, nil
}

// write adds one API call that leaves r as result, which is nil for a deletion.
// Its edges come from references: it follows what it starts to refer to.
func (p *planner) write(r refs.Ref, method Method, request, result body.Object, reason string) *step {
	k, before := kinds.Of(r.Kind), p.view(r)
	w := &Write{Resource: r, Method: method, Body: request}
	verb := "change"
	switch method {
	case Insert:
		verb = "create"
		if before != nil {
			p.problem(p.paths[r], "the %s %s must be created, but its name is taken", k.Noun, r.Name)
		}
	case Delete:
		verb = "delete"
	default:
		p.requireChangeable(r)
		w.Changes = fieldChanges(k, before, result)
	}
	if live := p.live.resources[r]; live != nil {
		w.Expect = kinds.Digest(r.Kind, live)
	}
	s := p.add(Step{ID: stepID(verb, r), Action: verb + " " + k.Noun, Subject: r.Name, Reason: reason, Write: w})
	s.follow(p.last[r]).follow(p.edited[r].steps...).follow(p.gate...)
	p.relink(s, p.targets(r, before), p.targets(r, result))
	p.planned[r], p.last[r] = result, s
	if method == Insert {
		p.usable[r] = s
	}
	return s
}

func (p *planner) relink(s *step, before, after []refs.Ref) {
	r := s.Write.Resource
	for _, target := range lists.OnlyIn(after, before) {
		s.follow(p.usable[target])
		p.referrers[target] = append(p.referrers[target], r)
	}
	for _, target := range lists.OnlyIn(before, after) {
		p.released[target] = append(p.released[target], s)
		// An entry is not struck from its map's list one by one, which would take quadratic time.
		if target != r.Container() {
			p.referrers[target] = slices.DeleteFunc(p.referrers[target], func(user refs.Ref) bool { return user == r })
		}
	}
}

// insert adds the creation of r, marked as the spec's own.
func (p *planner) insert(r refs.Ref, content body.Object, reason string) *step {
	if markOf(content).owner == "" {
		content["description"] = p.ownMark().describe(body.String(content, "description"))
	}
	if r.Kind.Service() != refs.CertificateManager {
		content["name"] = r.Name
	}
	return p.write(r, Insert, content, content, reason)
}

// patch adds a merge patch of r.
func (p *planner) patch(r refs.Ref, patch body.Object, reason string) *step {
	return p.write(r, Patch, patch, body.Apply(p.view(r), patch), reason)
}

func fieldChanges(k *kinds.Kind, before, after body.Object) []FieldChange {
	if k == kinds.Of(refs.URLMaps) {
		before, after = outline(before), outline(after)
	}
	var changes []FieldChange
	for _, d := range k.Differences(before, after) {
		changes = append(changes, FieldChange{Path: shortLinks(d.Path), From: showValue(d.From), To: showValue(d.To)})
	}
	return changes
}

func showValue(v any) string {
	if v == nil {
		return ""
	}
	// A summary may be posted for all to read, and a digest lets a weak secret be guessed.
	return secretDigest.ReplaceAllString(shortLinks(body.Text(v)), "<secret>")
}

var secretDigest = regexp.MustCompile(secretPrefix + "[0-9a-f]+>")

var linkHosts = strings.NewReplacer("https://www.googleapis.com/compute/v1/", "", "//certificatemanager.googleapis.com/", "")

func shortLinks(text string) string { return linkHosts.Replace(text) }
