package routes

import (
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"golang.org/x/net/http/httpguts"

	"github.com/safelb/safelb/refs"
)

func (c *checker) site(s site) {
	c.headerAction(s.at, s.headers)
	if r := s.redirect; r != nil {
		at := s.field("urlRedirect")
		if s.action != nil && !isEmpty(s.action) && len(s.action.GetWeightedBackendServices()) == 0 {
			c.errorf(CodeConflict, at, "remove one of them", "%s excludes %s", s.name("urlRedirect"), s.name("routeAction"))
		}
		c.length(at.dot("hostRedirect"), r.GetHostRedirect(), maxHostLength)
		c.path(at, "pathRedirect", r.GetPathRedirect())
		c.path(at, "prefixRedirect", r.GetPrefixRedirect())
	}
	if s.action != nil {
		c.routeAction(s.field("routeAction"), s.action)
	}
	if s.errors != nil && !isEmpty(s.errors) {
		c.errorPolicy(s)
	}
}

func (c *checker) routeAction(at field, a *computepb.HttpRouteAction) {
	if weighted := a.GetWeightedBackendServices(); len(weighted) > 0 {
		c.weights(at, weighted)
	}
	if r := a.GetUrlRewrite(); r != nil {
		at := at.dot("urlRewrite")
		c.length(at.dot("hostRewrite"), r.GetHostRewrite(), maxHostLength)
		c.path(at, "pathPrefixRewrite", r.GetPathPrefixRewrite())
		c.path(at, "pathTemplateRewrite", r.GetPathTemplateRewrite())
		if re := r.GetRegexRewrite(); re != nil && c.regexField(at, "regexRewrite.pathPattern", re.GetPathPattern()) == 0 {
			c.errorf(CodeInvalidRegex, at.dot("regexRewrite.pathPattern"), "give the regex to replace", "the pattern is missing")
		}
	}
	for _, f := range policyFields(a) {
		if c.typ == Classic || f.name == "maxStreamDuration" || f.name == "cachePolicy" && c.typ != GlobalExternal {
			c.unsupported(at.dot(f.name), f.name)
		}
	}
	c.duration(at, "timeout", a.GetTimeout())
	if retry := a.GetRetryPolicy(); retry != nil {
		c.retryPolicy(at.dot("retryPolicy"), retry)
	}
	if mirror := a.GetRequestMirrorPolicy(); mirror != nil {
		c.between(at.dot("requestMirrorPolicy.mirrorPercent"), mirror.GetMirrorPercent(), 0, 100)
		if mirror.GetBackendService() == "" {
			c.errorf(CodeInvalidBackend, at.dot("requestMirrorPolicy.backendService"), "name a backend service", "the mirror is missing")
		}
	}
	if abort := a.GetFaultInjectionPolicy().GetAbort(); abort != nil {
		c.between(at.dot("faultInjectionPolicy.abort.httpStatus"), float64(abort.GetHttpStatus()), 200, 599)
		c.between(at.dot("faultInjectionPolicy.abort.percentage"), abort.GetPercentage(), 0, 100)
	}
	if delay := a.GetFaultInjectionPolicy().GetDelay(); delay != nil {
		c.duration(at, "faultInjectionPolicy.delay.fixedDelay", delay.GetFixedDelay())
		c.between(at.dot("faultInjectionPolicy.delay.percentage"), delay.GetPercentage(), 0, 100)
	}
	if len(a.GetCorsPolicy().GetAllowOriginRegexes()) > 0 {
		c.warnf(CodeUnsupported, at.dot("corsPolicy.allowOriginRegexes"), "list the origins in allowOrigins", "origin regexes are documented only for Cloud Service Mesh")
	}
	if cache := a.GetCachePolicy(); cache != nil {
		c.cachePolicy(at.dot("cachePolicy"), cache)
	}
}

func (c *checker) weights(action field, weighted []*computepb.WeightedBackendService) {
	if c.typ == Classic {
		c.unsupported(action.dot("weightedBackendServices"), "weighted backend services")
	}
	c.limit(action.dot("weightedBackendServices"), "weighted backend services", len(weighted), maxWeightedBackends)
	for i, w := range weighted {
		at := action.item("weightedBackendServices", i)
		if w.GetWeight() > maxWeight {
			c.errorf(CodeInvalidWeight, at.dot("weight"), "scale the weights down", "weight %d is above %d", w.GetWeight(), maxWeight)
		}
		c.headerAction(at, w.GetHeaderAction())
	}
}

func (c *checker) between(at field, value, least, most float64) {
	if !(least <= value && value <= most) { // also true of NaN
		c.errorf(CodeInvalidValue, at, "use a value in that range", "%.12g is not from %.12g to %.12g", value, least, most)
	}
}

func (c *checker) duration(parent field, name string, d *computepb.Duration) {
	if d != nil {
		c.between(parent.dot(name+".seconds"), float64(d.GetSeconds()), 0, 315_576_000_000)
		c.between(parent.dot(name+".nanos"), float64(d.GetNanos()), 0, 999_999_999)
	}
}

var retryConditions = []string{"5xx", "gateway-error", "connect-failure", "retriable-4xx", "refused-stream",
	"cancelled", "deadline-exceeded", "internal", "resource-exhausted", "unavailable"}

func (c *checker) retryPolicy(at field, r *computepb.HttpRetryPolicy) {
	if r.NumRetries != nil && *r.NumRetries == 0 {
		c.errorf(CodeInvalidValue, at.dot("numRetries"), "allow one retry or more, or remove the policy", "numRetries is 0")
	}
	c.duration(at, "perTryTimeout", r.GetPerTryTimeout())
	for i, condition := range r.GetRetryConditions() {
		if !slices.Contains(retryConditions, condition) {
			c.warnf(CodeInvalidValue, at.item("retryConditions", i), "use one of "+strings.Join(retryConditions, ", "), "%q is not a documented retry condition", condition)
		}
	}
}

func (c *checker) cachePolicy(at field, p *computepb.CachePolicy) {
	const year, week, halfHour, maxNames = 31_622_400, 604_800, 1800, 5
	conflict := func(broken bool, name, message string) {
		if broken {
			c.errorf(CodeConflict, at.dot(name), "change or remove it", "%s %s", name, message)
		}
	}
	mode, key := p.GetCacheMode(), p.GetCacheKeyPolicy()
	for _, ttl := range []struct {
		name  string
		value *computepb.Duration
	}{{"clientTtl", p.ClientTtl}, {"defaultTtl", p.DefaultTtl}, {"maxTtl", p.MaxTtl}} {
		c.between(at.dot(ttl.name), seconds(ttl.value), 0, year)
		conflict(ttl.value != nil && mode == "USE_ORIGIN_HEADERS", ttl.name, "cannot be set with USE_ORIGIN_HEADERS")
		conflict(p.MaxTtl != nil && seconds(ttl.value) > seconds(p.MaxTtl), ttl.name, "is above maxTtl")
	}
	conflict(p.MaxTtl != nil && mode == "FORCE_CACHE_ALL", "maxTtl", "cannot be set with FORCE_CACHE_ALL")
	conflict(len(p.NegativeCachingPolicy) > 0 && !p.GetNegativeCaching(), "negativeCachingPolicy", "needs negativeCaching")
	conflict(len(key.GetIncludedQueryParameters()) > 0 && len(key.GetExcludedQueryParameters()) > 0, "cacheKeyPolicy", "both includes and excludes query parameters")
	c.between(at.dot("serveWhileStale"), seconds(p.ServeWhileStale), 0, week)
	for i, negative := range p.NegativeCachingPolicy {
		c.between(at.item("negativeCachingPolicy", i).dot("ttl"), seconds(negative.GetTtl()), 0, halfHour)
	}
	c.limit(at.dot("cacheBypassRequestHeaderNames"), "header names", len(p.CacheBypassRequestHeaderNames), maxNames)
	c.limit(at.dot("cacheKeyPolicy.includedCookieNames"), "cookie names", len(key.GetIncludedCookieNames()), maxNames)
}

func (c *checker) headerAction(parent field, a *computepb.HttpHeaderAction) {
	if a == nil || isEmpty(a) {
		return
	}
	at := parent.dot("headerAction")
	if c.typ == Classic {
		c.unsupported(at, "header actions")
	}
	check := func(direction string, remove []string, add []*computepb.HttpHeaderOption) {
		for i, name := range remove {
			c.headerName(at.item(direction+"HeadersToRemove", i), name)
		}
		for i, option := range add {
			optionAt := at.item(direction+"HeadersToAdd", i)
			c.headerName(optionAt.dot("headerName"), option.GetHeaderName())
			if !httpguts.ValidHeaderFieldValue(option.GetHeaderValue()) {
				c.errorf(CodeInvalidValue, optionAt.dot("headerValue"), "remove them", "the value has control characters")
			}
		}
	}
	check("request", a.RequestHeadersToRemove, a.RequestHeadersToAdd)
	check("response", a.ResponseHeadersToRemove, a.ResponseHeadersToAdd)
}

func (c *checker) errorPolicy(s site) {
	at, rules := s.field("customErrorResponsePolicy"), s.errors.GetErrorResponseRules()
	if c.typ != GlobalExternal {
		c.unsupported(at, "custom error responses")
	}
	if s.at == "" && len(rules) > 0 && s.errors.GetErrorService() == "" {
		c.errorf(CodeInvalidBackend, at.dot("errorService"), "name the backend bucket that holds the pages", "the map's error policy has rules but no errorService")
	}
	seen := map[string]bool{}
	for i, rule := range rules {
		ruleAt := at.item("errorResponseRules", i)
		for j, code := range rule.GetMatchResponseCodes() {
			if !errorCode.MatchString(code) || seen[code] {
				c.errorf(CodeInvalidValue, ruleAt.item("matchResponseCodes", j), "use 400 to 599, 4xx or 5xx, each once in a policy", "code %q is invalid or repeated", code)
			}
			seen[code] = true
		}
		c.path(ruleAt, "path", rule.GetPath())
		if strings.HasSuffix(rule.GetPath(), "/") {
			c.errorf(CodeInvalidPath, ruleAt.dot("path"), "name a file", "path %q ends with /", rule.GetPath())
		}
	}
}

func (c *checker) reference(at field, spelling string) {
	ref, err := parseBackend(spelling)
	if err != nil {
		c.errorf(CodeInvalidBackend, at, "give the name, path or link of a backend service or bucket", "%v", err)
		return
	}
	kinds := []refs.Kind{refs.BackendServices, refs.BackendBuckets}
	switch path.Ext(string(at)) {
	case ".backendService":
		kinds = kinds[:1]
	case ".errorService":
		kinds = kinds[1:]
	}
	switch {
	case ref.Kind != unknownKind && !slices.Contains(kinds, ref.Kind):
		c.errorf(CodeInvalidBackend, at, "refer to a resource of such a kind", "%s is not one of %v", ref.Short(), kinds)
	case c.typ.regional() && strings.Contains(spelling, "global/backend"), !c.typ.regional() && !ref.IsGlobal():
		c.warnf(CodeInvalidBackend, at, "check the type of the load balancer", "%s is not in the scope that a %s load balancer uses", ref.Short(), c.typ)
	}
}
