package routes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// A scope is what the rules of a matcher inherit from it and from the map. Its contents
// are flattened, so a setting that moves between levels to the same effect is no change.
type scope struct {
	matcher      string
	headers      []headerEdit
	errorPages   map[string]string // by status code, or by class such as 4xx
	errorService string
}

func (s scope) size() (bytes int) {
	const overhead = 64
	for _, e := range s.headers {
		bytes += overhead + len(e.header) + len(e.step)
	}
	for _, page := range s.errorPages {
		bytes += overhead + len(page) + len(s.errorService)
	}
	return bytes
}

const (
	requestHeader  = "request header "
	responseHeader = "response header "
)

// A headerEdit is one step of a header action.
type headerEdit struct {
	header string // with its direction
	step   string
	resets bool // earlier steps on this header have no effect
}

func (c *compiler) inherit(outer scope, s site) scope {
	if c.inherited > maxInheritedBytes {
		return outer
	}
	inner := outer
	inner.headers = c.prependHeaderEdits(s.at, s.headers, outer.headers)
	inner.errorService = cmp.Or(s.errors.GetErrorService(), outer.errorService)
	if rules := s.errors.GetErrorResponseRules(); len(rules) > 0 {
		inner.errorPages = errorPages(rules, outer.errorPages)
	}
	return inner
}

var errorCode = regexp.MustCompile(`^[45](xx|\d\d)$`)

func errorPages(rules []*computepb.CustomErrorResponsePolicyCustomErrorResponseRule, inherited map[string]string) map[string]string {
	own := map[string]string{}
	for _, rule := range rules {
		page := strconv.Quote(rule.GetPath())
		if status := rule.GetOverrideResponseCode(); status != 0 {
			page += fmt.Sprintf(" with status %d", status)
		}
		for _, code := range rule.GetMatchResponseCodes() {
			if errorCode.MatchString(code) {
				own[code] = max(own[code], page)
			}
		}
	}
	pages := maps.Clone(own)
	for code, page := range inherited {
		if own[code] == "" && own[code[:1]+"xx"] == "" {
			pages[code] = page
		}
	}
	return pages
}

// prependHeaderEdits returns the net effect of a, followed by later.
func (c *compiler) prependHeaderEdits(at field, a *computepb.HttpHeaderAction, later []headerEdit) []headerEdit {
	if a == nil {
		return later
	}
	edits := append(headerEdits(requestHeader, a.GetRequestHeadersToRemove(), a.GetRequestHeadersToAdd()),
		headerEdits(responseHeader, a.GetResponseHeadersToRemove(), a.GetResponseHeadersToAdd())...)
	if len(edits) > maxHeaderEdits {
		c.errorf(CodeTooLarge, at.dot("headerAction"), "change fewer headers", "it changes %d headers, and no more than %d are read", len(edits), maxHeaderEdits)
		return later
	}
	edits = append(edits, later...)
	sortBy(edits, func(e headerEdit) string { return e.header })
	net := edits[:0]
	for _, e := range edits {
		for e.resets && len(net) > 0 && net[len(net)-1].header == e.header {
			net = net[:len(net)-1]
		}
		net = append(net, e)
	}
	return net
}

func headerEdits(direction string, remove []string, add []*computepb.HttpHeaderOption) []headerEdit {
	var edits []headerEdit
	for _, name := range remove {
		edits = append(edits, headerEdit{direction + lowerASCII(name), "removed", true})
	}
	for _, option := range add {
		verb, resets := "gains ", replaces(option)
		if resets {
			verb = "set to "
		}
		edits = append(edits, headerEdit{direction + lowerASCII(option.GetHeaderName()), verb + strconv.Quote(option.GetHeaderValue()), resets})
	}
	return edits
}

func (c *compiler) policies(s site, in scope, targets []Target) []Policy {
	if c.inherited > maxInheritedBytes {
		return nil
	}
	if c.inherited += in.size() * max(1, len(targets)); c.inherited > maxInheritedBytes {
		c.errorf(CodeTooLarge, s.at, "move header actions and error pages to the rules that need them",
			"together the rules inherit over %d bytes of header actions and error pages", maxInheritedBytes)
		return nil
	}
	policies := append(c.headerPolicies(s, in, targets), routePolicies(s.action)...)
	if len(in.errorPages) > 0 && s.redirect == nil {
		for _, code := range slices.Sorted(maps.Keys(in.errorPages)) {
			policies = append(policies, Policy{"error page for " + code, in.errorPages[code], in.errorService})
		}
	}
	return policies
}

// headerPolicies names a backend only if the targets are not all treated alike.
func (c *compiler) headerPolicies(s site, in scope, targets []Target) []Policy {
	var perTarget [][]headerEdit
	for i, w := range s.action.GetWeightedBackendServices() {
		if w.GetWeight() > 0 {
			at := s.field("routeAction").item("weightedBackendServices", i)
			perTarget = append(perTarget, c.prependHeaderEdits(at, w.GetHeaderAction(), in.headers))
		}
	}
	if s.redirect != nil { // no backend sees the request
		perTarget = [][]headerEdit{slices.DeleteFunc(slices.Clone(in.headers), func(e headerEdit) bool { return strings.HasPrefix(e.header, requestHeader) })}
	} else if len(perTarget) == 0 {
		perTarget = [][]headerEdit{in.headers}
	}
	var policies []Policy
	if !slices.ContainsFunc(perTarget, func(edits []headerEdit) bool { return !slices.Equal(edits, perTarget[0]) }) {
		for _, e := range perTarget[0] {
			policies = append(policies, Policy{Name: e.header, Value: e.step})
		}
		return policies
	}
	total := totalWeight(targets)
	for i, edits := range perTarget {
		share := " for " + percent(targets[i].Weight, total)
		for _, e := range edits {
			policies = append(policies, Policy{e.header, e.step + share, targets[i].Backend})
		}
	}
	return policies
}

// routePolicies returns the parts of a route action that change neither destination nor URL.
func routePolicies(a *computepb.HttpRouteAction) []Policy {
	if len(policyFields(a)) == 0 {
		return nil
	}
	a = proto.CloneOf(a)
	normalizeRouteAction(a)
	var policies []Policy
	for _, f := range policyFields(a) {
		switch value := f.value.(type) {
		case *computepb.RequestMirrorPolicy:
			setDefault(&value.MirrorPercent, 100)
			policies = append(policies, Policy{f.name, fmt.Sprintf("%v%%", value.GetMirrorPercent()), value.GetBackendService()})
		case *computepb.Duration:
			policies = append(policies, Policy{Name: f.name, Value: fmt.Sprintf("%vs", seconds(value))})
		default:
			policies = append(policies, Policy{Name: f.name, Value: compactJSON(value)})
		}
	}
	return policies
}

type policyField struct {
	name  string
	value proto.Message
}

// policyFields returns those that a has.
func policyFields(a *computepb.HttpRouteAction) []policyField {
	if a == nil {
		return nil
	}
	return slices.DeleteFunc([]policyField{
		{"cachePolicy", a.CachePolicy},
		{"corsPolicy", a.CorsPolicy},
		{"faultInjectionPolicy", a.FaultInjectionPolicy},
		{"maxStreamDuration", a.MaxStreamDuration},
		{"requestMirrorPolicy", a.RequestMirrorPolicy},
		{"retryPolicy", a.RetryPolicy},
		{"timeout", a.Timeout},
	}, func(f policyField) bool { return !f.value.ProtoReflect().IsValid() })
}

func seconds(d *computepb.Duration) float64 {
	return float64(d.GetSeconds()) + float64(d.GetNanos())/1e9
}

// compactJSON removes the white space that protojson varies on purpose.
func compactJSON(m proto.Message) string {
	var b bytes.Buffer
	text := protojson.MarshalOptions{}.Format(m)
	if err := json.Compact(&b, []byte(text)); err != nil {
		return text
	}
	return b.String()
}
