package lbplan

import (
	"net/netip"
	"slices"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Plan is a graph of small steps. It is plain data: encoding/json saves it and
// [ReadPlan] reads it back. Secrets are in it only as digests.
type Plan struct {
	Version    int       `json:"version"`
	Project    string    `json:"project"`
	Name       string    `json:"name"`
	ObservedAt time.Time `json:"observedAt"`
	Digest     string    `json:"digest"` // of everything else in the plan
	// Edited says that the plan was changed and sealed again, so it is no longer the one that the planner verified.
	Edited bool `json:"edited,omitempty"`

	Steps   []Step        `json:"steps"` // each comes after those that it follows
	Notes   []Note        `json:"notes,omitempty"`
	Publish []OwnerRecord `json:"publish,omitempty"`
	Reads   []Read        `json:"reads,omitempty"` // what to read to verify the plan again
	// Relies holds the digests of the parts of the load balancer that the plan builds on
	// and does not change. They must be as observed when it is applied.
	Relies map[refs.Ref]string `json:"relies,omitempty"`
	// Origins holds how the plan found each resource of which it writes only some fields.
	Origins map[refs.Ref]Origin `json:"origins,omitempty"`
	// Share is the part of the load balancer's URL map that the plan is about. Without one, that is all of it.
	Share *Share `json:"share,omitempty"`

	// secret is a function so that no way of printing a plan can reach a value.
	secret func(placeholder string) (string, bool)
}

// Empty reports whether there is nothing to do and nothing to wait for.
func (p *Plan) Empty() bool { return len(p.steps()) == 0 }

// steps lets a nil plan answer as an empty one.
func (p *Plan) steps() []Step {
	if p == nil {
		return nil
	}
	return p.Steps
}

// OnlyWaits reports whether there is nothing to write, but something to wait for.
func (p *Plan) OnlyWaits() bool {
	return !p.Empty() && !slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Wait == nil })
}

// StepID names a step. The same work has the same ID in a later plan.
type StepID string

// Step is one API write or one wait: exactly one of Write, Records and Wait is set.
type Step struct {
	ID      StepID   `json:"id"`
	After   []StepID `json:"after,omitempty"`
	Action  string   `json:"action"`  // what is done, the same for like steps: "create certificate"
	Subject string   `json:"subject"` // what it is done to: a domain or a resource's name
	Reason  string   `json:"reason"`
	Hazards []Hazard `json:"hazards,omitempty"`

	Write   *Write        `json:"write,omitempty"`
	Records *RecordChange `json:"records,omitempty"`
	Wait    *Wait         `json:"wait,omitempty"`
}

// Method is the name of an API method.
type Method string

// The methods that a plan uses.
const (
	Insert                Method = "insert" // also Certificate Manager's and Cloud DNS's create
	Update                Method = "update" // PUT of the whole resource
	Patch                 Method = "patch"  // a JSON merge patch; for Certificate Manager, its top-level keys are the mask
	Delete                Method = "delete"
	SetURLMap             Method = "setUrlMap"
	SetTarget             Method = "setTarget"
	SetLabels             Method = "setLabels"
	SetSecurityPolicy     Method = "setSecurityPolicy"
	SetEdgeSecurityPolicy Method = "setEdgeSecurityPolicy"
	AttachEndpoints       Method = "attachNetworkEndpoints"
	DetachEndpoints       Method = "detachNetworkEndpoints"
)

// Write is one call that changes a resource. Writes to one resource follow each other
// in the graph, except those with an Edit, which run one at a time in any order.
type Write struct {
	Resource refs.Ref `json:"resource"`
	Method   Method   `json:"method"`
	// Body is the request's JSON, less the fingerprint, which is read when the step runs.
	// So are other owners' parts of a URL map: see [Share].
	Body map[string]any `json:"body,omitempty"`
	// Edit takes the place of the Body of a Patch whose request depends on the course of the run.
	Edit *ListEdit `json:"edit,omitempty"`
	// Expect is the digest of the resource's content as observed. Apart from this plan's
	// earlier writes, the step must find it unchanged. It is empty if the plan creates
	// the resource; an Insert expects to find nothing.
	Expect string `json:"expect,omitempty"`
	// Unissued are certificates that the write lets go because they do not serve yet.
	// The step must find them still unissued.
	Unissued []refs.Ref `json:"unissued,omitempty"`

	Changes []FieldChange      `json:"changes,omitempty"`
	Routes  *routes.Difference `json:"routes,omitempty"` // the requests that a URL map write moves
}

// FieldChange shows one value that a write changes. An absent value is "".
type FieldChange struct {
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// RecordChange is one atomic change to a zone. It expects to find the sets in Delete
// exactly, and no other set where it adds one. Changes that are ready together may be
// sent as one. A name or a value that exists only after an earlier step, such as a new address,
// is spelled <RESOURCE#FIELD>.
type RecordChange struct {
	Zone   refs.Ref            `json:"zone"`
	Delete []dnszone.RecordSet `json:"delete,omitempty"`
	Add    []dnszone.RecordSet `json:"add,omitempty"`
}

// Condition is what a wait ends on.
type Condition string

// The conditions that a plan waits for.
const (
	// Elapsed holds once Duration has passed since the steps that the wait follows
	// were done. With no Duration the wait only joins those steps.
	Elapsed Condition = "elapsed"
	// Issued holds once the certificate in Resource has been issued.
	Issued Condition = "issued"
	// Active holds once the certificate map entry in Resource is ACTIVE.
	Active Condition = "active"
	// Healthy holds once each of Groups has a healthy endpoint in the backend service
	// in Resource. Groups that report nothing at all count once Duration has passed.
	Healthy Condition = "healthy"
	// Ready holds once what the network endpoint group in Resource leads to takes requests:
	// its Cloud Run service is ready and has the group's tag, or its Private Service Connect
	// connection is ACCEPTED.
	Ready Condition = "ready"
	// Moved holds once public DNS gives none of Addresses for any of Names and, if there
	// are Rules, gives the address of one of them. A name that gives neither counts only if it
	// stands for a wildcard, or is allowed as the subject of an [Unproven] hazard.
	Moved Condition = "moved"
	// Enough holds once Count of the steps in Among are done, whichever they are.
	Enough Condition = "enough"
)

// Wait holds back the steps that follow it.
type Wait struct {
	Until     Condition     `json:"until"`
	Duration  time.Duration `json:"duration,omitempty"` // for a condition other than Elapsed, an estimate
	Resource  refs.Ref      `json:"resource,omitzero"`
	Groups    []refs.Ref    `json:"groups,omitempty"`
	Names     []string      `json:"names,omitempty"`
	Addresses []netip.Addr  `json:"addresses,omitempty"`
	Rules     []refs.Ref    `json:"rules,omitempty"` // the forwarding rules that Names are to lead to
	Among     []StepID      `json:"among,omitempty"` // each comes earlier in the plan
	Count     int           `json:"count,omitempty"`
}

// Note is something that the reader of a plan should know, and that needs no consent.
type Note struct {
	Warning bool   `json:"warning,omitempty"`
	Message string `json:"message"`
	Code    Code   `json:"code,omitempty"`   // empty in a plan that an earlier release saved
	Domain  string `json:"domain,omitempty"` // if it is about one
}

// OwnerRecord is a DNS record that a domain outside the spec's zones needs, and that
// its owner must publish, or the NS set that delegates one of those zones. In a plan, Name and Data may be placeholders.
type OwnerRecord struct {
	Domain string      `json:"domain"`
	Name   string      `json:"name"`
	Type   string      `json:"type"`
	Data   []string    `json:"data"`
	When   PublishTime `json:"when,omitempty"` // empty in a plan that an earlier release saved
}

// PublishTime says when an owner may publish a record.
type PublishTime string

// The times at which to publish.
const (
	PublishNow PublishTime = "now"
	// PublishNowWithGap is for a name whose certificate is issued only once it points here.
	// If it is in use elsewhere, it is down from then until it is served.
	PublishNowWithGap PublishTime = "now-with-gap"
	// PublishOnceServed is for a record that sends visitors here. It is safe once the apply has
	// ended, or [Status] gives the same record with PublishNow.
	PublishOnceServed PublishTime = "once-served"
)
