package gcpsim

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/safelb/safelb/refs"
)

// The collections that record writes. Snapshots leave them out.
const (
	computeOperations refs.Kind = refs.Operations
	managerOperations refs.Kind = "managerOperations"
	zoneOperations    refs.Kind = "zoneOperations"
	zoneChanges       refs.Kind = "changes"
)

const (
	operationUser          = "user@example.com"
	maxOperationsInFlight  = 500
	operationRetentionTime = time.Hour // the least that Google promises
)

type operations struct {
	ends     map[refs.Ref]moment // of Compute operations under way
	inFlight map[flight]int
	requests map[requestID]*resource
}

type flight struct {
	collection refs.Ref
	verb       string
}

type requestID struct{ project, id string }

func newOperations() operations {
	return operations{ends: map[refs.Ref]moment{}, inFlight: map[flight]int{}, requests: map[requestID]*resource{}}
}

// change is a write that has passed every check. A nil body deletes the resource.
type change struct {
	ref    refs.Ref
	verb   string
	body   object
	links  links
	effect func() // what else happens when the write is accepted
}

// begin applies a change, and calls done when its operation ends. Until then the
// resource is busy, a deleted one still exists, and old references are still held.
func (s *Server) begin(c *call, ch change, done func(failed bool)) moment {
	end := s.operationEnd(ch.ref.Name)
	if ch.verb == "setLabels" && ch.ref.IsGlobal() {
		end = s.now // Google's first answer is DONE
	}
	finish := func() { done(true) }
	if c.fault.Kind != FailedOperation {
		settle := s.accept(ch)
		finish = func() {
			settle()
			done(false)
		}
	}
	if end == s.now {
		finish()
	} else {
		s.schedule(end, finish)
	}
	return end
}

func (s *Server) accept(ch change) (settle func()) {
	r := s.get(ch.ref)
	if ch.body == nil {
		r.busy = ch.verb
		return func() {
			s.remove(ch.ref)
			if ch.ref.Kind == refs.NetworkEndpointGroups {
				delete(s.collections, ch.ref.Children(refs.NetworkEndpoints))
			}
			s.withdraw(r)
		}
	}
	var before links
	if r != nil {
		before = r.links
	}
	s.watchNamesIn(ch.ref.Kind, ch.body)
	r = s.put(ch.ref, ch.body, ch.links)
	r.busy = ch.verb
	if ch.effect != nil {
		ch.effect()
	}
	s.publish(r)
	return func() {
		r.busy = ""
		s.release(ch.ref, before, r.links)
	}
}

func (s *Server) newOperationName() string {
	return fmt.Sprintf("operation-%d-%013x-%08x", s.date().UnixMilli(), s.nextSerial(), s.random.Uint32())
}

// newComputeOperationRef names an operation in the scope of its target.
func (s *Server) newComputeOperationRef(target refs.Ref) refs.Ref {
	target.Kind = computeOperations
	return target.Named(s.newOperationName())
}

// computeZone is the zone of Compute's timestamps.
var computeZone = time.FixedZone("", -8*60*60)

func computeTime(t time.Time) string {
	return t.In(computeZone).Format("2006-01-02T15:04:05.000-07:00")
}

// replay returns the operation of an earlier request with c's ID, if there is one.
func (s *Server) replay(c *call) ([]byte, *apiError) {
	text := c.query.Get("requestId")
	if text == "" {
		return nil, nil
	}
	if id, err := uuid.Parse(text); err != nil || id == uuid.Nil {
		return nil, invalidField("requestId", text, "Must be a valid UUID other than the zero UUID.")
	}
	if op := s.requests[requestID{c.project, text}]; op != nil {
		return s.render(op, false), nil
	}
	return nil, nil
}

func (s *Server) startCompute(c *call, ch change) ([]byte, *apiError) {
	kind := flight{ch.ref.Collection(), ch.verb}
	if s.inFlight[kind] >= maxOperationsInFlight {
		return nil, failure(http.StatusForbidden, "rateLimitExceeded", "Rate Limit Exceeded").
			with("ErrorInfo", errorInfo("CONCURRENT_OPERATIONS_QUOTA_EXCEEDED", object{"containerId": c.project}))
	}
	ref := s.newComputeOperationRef(ch.ref)
	op := s.put(ref, s.computeOperation(ref, ch), links{})
	if id := c.query.Get("requestId"); id != "" && (ch.verb != "setLabels" || !ref.IsGlobal()) {
		op.body["clientOperationId"] = id
		s.requests[requestID{c.project, id}] = op
	}
	s.inFlight[kind]++
	end := s.begin(c, ch, func(failed bool) {
		s.inFlight[kind]--
		s.endCompute(op, failed)
	})
	if end > s.now {
		s.ends[ref] = end
	}
	return s.render(op, false), nil
}

func (s *Server) computeOperation(ref refs.Ref, ch change) object {
	target := ch.body
	if target == nil {
		target = s.body(ch.ref)
	}
	now := computeTime(s.date())
	op := object{
		"kind": "compute#operation", "id": s.newID(), "name": ref.Name, "selfLink": ref.Link(),
		"operationType": operationType(ch), "targetLink": ch.ref.Link(), "targetId": target["id"],
		"status": "RUNNING", "progress": 0, "user": operationUser, "insertTime": now, "startTime": now,
	}
	op.fill(placeFields(ref))
	return op
}

// operationType is usually the method's name. The exceptions are those seen in Google's answers.
func operationType(ch change) string {
	switch kind := ch.ref.Kind; {
	case ch.verb == "setUrlMap", ch.verb == "setTarget":
		return capitalize(ch.verb)
	case ch.verb == "setQuicOverride", ch.verb == "patch" && kind == refs.SSLPolicies && ch.ref.IsGlobal():
		return "compute." + string(kind) + "." + ch.verb
	case kind == refs.NetworkEndpointGroups && ch.ref.Region != "" && standardMethods[ch.verb]:
		return "compute.regionNetworkEndpointGroups." + ch.verb
	}
	return ch.verb
}

func (s *Server) endCompute(op *resource, failed bool) {
	body := op.body.with(object{"status": "DONE", "progress": 100, "endTime": computeTime(s.date())})
	if failed {
		body["error"] = object{"errors": []any{object{"code": "INTERNAL_ERROR", "message": "Internal error. Please try again or contact Google Support."}}}
		body["httpErrorStatusCode"], body["httpErrorMessage"] = http.StatusServiceUnavailable, "SERVICE UNAVAILABLE"
	}
	op.setBody(body)
	delete(s.ends, op.ref)
	s.schedule(s.now+operationRetentionTime, func() { s.remove(op.ref) })
}

// timeLeft returns how long the Compute operation that c waits for still runs.
func (s *Server) timeLeft(c *call) time.Duration {
	s.lock()
	defer s.unlock()
	ref, _, _ := computeTarget(s.projectID(c.project), c.path)
	return max(s.ends[ref]-s.now, 0)
}

const managerTypePrefix = "type.googleapis.com/google.cloud.certificatemanager.v1."

func managerTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }

func (s *Server) startManager(c *call, ch change) []byte {
	ref := refs.Ref{Project: ch.ref.Project, Region: ch.ref.Region, Kind: managerOperations, Name: s.newOperationName()}
	location := strings.Join(strings.Split(ch.ref.String(), "/")[:4], "/")
	metadata := object{
		"@type": managerTypePrefix + "OperationMetadata", "apiVersion": "v1", "requestedCancellation": false,
		"createTime": managerTime(s.date()), "target": ch.ref.String(), "verb": ch.verb,
	}
	op := s.put(ref, object{"name": location + "/operations/" + ref.Name, "metadata": metadata, "done": false}, links{})
	s.begin(c, ch, func(failed bool) {
		body := op.body.with(object{"done": true, "metadata": metadata.with(object{"endTime": managerTime(s.date())})})
		switch {
		case failed:
			body["error"] = object{"code": 13, "message": "an internal error has occurred"}
		case ch.body == nil:
			body["response"] = object{"@type": "type.googleapis.com/google.protobuf.Empty"}
		default:
			name := string(managerKinds[ch.ref.Kind].message.ProtoReflect().Descriptor().Name())
			response := s.body(ch.ref).with(object{"@type": managerTypePrefix + name})
			if ch.ref.Kind != refs.Certificates {
				response.drop("labels") // as Google does
			}
			body["response"] = response
		}
		op.setBody(body)
	})
	return s.render(op, c.wantsNumericEnums())
}
