package routes

import (
	"cmp"
	"path"
	"regexp"
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/lists"
)

// Normalize returns a copy of m in normal form, which routes as m does and can be sent to
// the API. A map and what the API returns for it have equal normal forms, if their
// references are spelled alike: Normalize does not respell them.
//
// Route rules are sorted by priority, and lists whose order has no meaning by content.
// Hosts are in lower case. A match rule without a path test gets prefixMatch "/". Defaults
// that are not zero are explicit; empty values that mean nothing and output-only fields are gone.
func Normalize(m *computepb.UrlMap) *computepb.UrlMap {
	if m == nil {
		return nil
	}
	m = proto.CloneOf(m)
	m.Id, m.Kind, m.Fingerprint, m.SelfLink, m.Region, m.CreationTimestamp = nil, nil, nil, nil, nil, nil
	dropZero(&m.Description, &m.DefaultService)
	normalizeActions(&m.DefaultRouteAction, m.DefaultUrlRedirect, &m.DefaultCustomErrorResponsePolicy)
	normalizeHeaderAction(&m.HeaderAction)
	for _, rule := range m.HostRules {
		dropZero(&rule.Description)
		for i, host := range rule.Hosts {
			rule.Hosts[i] = lowerASCII(host)
		}
		slices.Sort(rule.Hosts)
	}
	sortByList(m.HostRules, (*computepb.HostRule).GetHosts)
	for _, pm := range m.PathMatchers {
		normalizeMatcher(pm)
	}
	sortBy(m.PathMatchers, (*computepb.PathMatcher).GetName)
	for _, test := range m.Tests {
		dropZero(&test.Description, &test.Service, &test.ExpectedOutputUrl)
		dropZero(&test.ExpectedRedirectResponseCode)
		for _, header := range test.Headers {
			setDefault(&header.Value, "")
		}
	}
	return m
}

func normalizeMatcher(pm *computepb.PathMatcher) {
	dropZero(&pm.Description, &pm.DefaultService)
	normalizeActions(&pm.DefaultRouteAction, pm.DefaultUrlRedirect, &pm.DefaultCustomErrorResponsePolicy)
	normalizeHeaderAction(&pm.HeaderAction)
	for _, rule := range pm.PathRules {
		dropZero(&rule.Service)
		normalizeActions(&rule.RouteAction, rule.UrlRedirect, &rule.CustomErrorResponsePolicy)
		slices.Sort(rule.Paths)
	}
	sortByList(pm.PathRules, (*computepb.PathRule).GetPaths)
	for _, rule := range pm.RouteRules {
		dropZero(&rule.Description, &rule.Service)
		setDefault(&rule.Priority, 0)
		normalizeActions(&rule.RouteAction, rule.UrlRedirect, &rule.CustomErrorResponsePolicy)
		normalizeHeaderAction(&rule.HeaderAction)
		// Match rules keep their order: the first that matches decides what a prefix rewrite replaces.
		rule.MatchRules = matchRules(rule)
		for _, match := range rule.MatchRules {
			normalizeMatch(match)
		}
	}
	sortBy(pm.RouteRules, (*computepb.HttpRouteRule).GetPriority)
}

// matchRules reads a rule without match rules as one that takes every request.
func matchRules(rule *computepb.HttpRouteRule) []*computepb.HttpRouteRuleMatch {
	if len(rule.GetMatchRules()) == 0 {
		return []*computepb.HttpRouteRuleMatch{{}}
	}
	return rule.GetMatchRules()
}

func normalizeMatch(m *computepb.HttpRouteRuleMatch) {
	dropZero(&m.IgnoreCase)
	dropZero(&m.PrefixMatch, &m.FullPathMatch, &m.RegexMatch, &m.PathTemplateMatch)
	if cmp.Or(m.FullPathMatch, m.RegexMatch, m.PathTemplateMatch) == nil {
		setDefault(&m.PrefixMatch, "/")
	}
	for _, h := range m.HeaderMatches {
		dropZero(&h.InvertMatch)
		if lists.Count(headerTests(h)...) > 0 {
			dropZero(&h.ExactMatch, &h.PrefixMatch, &h.SuffixMatch, &h.RegexMatch)
			dropZero(&h.PresentMatch)
		}
		if r := h.RangeMatch; r != nil {
			setDefault(&r.RangeStart, 0)
			setDefault(&r.RangeEnd, 0)
		}
	}
	sortBy(m.HeaderMatches, func(h *computepb.HttpHeaderMatch) string { return lowerASCII(h.GetHeaderName()) })
	for _, q := range m.QueryParameterMatches {
		if lists.Count(queryTests(q)...) > 0 {
			dropZero(&q.ExactMatch, &q.RegexMatch)
			dropZero(&q.PresentMatch)
		}
	}
	sortBy(m.QueryParameterMatches, (*computepb.HttpQueryParameterMatch).GetName)
}

func normalizeActions(action **computepb.HttpRouteAction, redirect *computepb.HttpRedirectAction, errors **computepb.CustomErrorResponsePolicy) {
	if *action != nil {
		normalizeRouteAction(*action)
		dropEmpty(action)
	}
	if redirect != nil {
		dropZero(&redirect.HostRedirect, &redirect.PathRedirect, &redirect.PrefixRedirect, &redirect.RedirectResponseCode)
		dropZero(&redirect.HttpsRedirect, &redirect.StripQuery)
		setDefault(&redirect.RedirectResponseCode, defaultRedirectCode)
	}
	if policy := *errors; policy != nil {
		dropZero(&policy.ErrorService)
		for _, rule := range policy.ErrorResponseRules {
			dropZero(&rule.Path)
			dropZero(&rule.OverrideResponseCode)
			slices.Sort(rule.MatchResponseCodes)
		}
		sortByList(policy.ErrorResponseRules, (*computepb.CustomErrorResponsePolicyCustomErrorResponseRule).GetMatchResponseCodes)
		dropEmpty(errors)
	}
}

func normalizeRouteAction(a *computepb.HttpRouteAction) {
	for _, w := range a.WeightedBackendServices {
		setDefault(&w.Weight, 0)
		normalizeHeaderAction(&w.HeaderAction)
	}
	// By name alone, so that the order does not depend on spelling.
	sortBy(a.WeightedBackendServices, func(w *computepb.WeightedBackendService) string { return path.Base(w.GetBackendService()) })
	if rewrite := a.UrlRewrite; rewrite != nil {
		dropZero(&rewrite.HostRewrite, &rewrite.PathPrefixRewrite, &rewrite.PathTemplateRewrite)
		dropEmpty(&a.UrlRewrite)
	}
	normalizeDurations(a.Timeout, a.MaxStreamDuration)
	if retry := a.RetryPolicy; retry != nil {
		setDefault(&retry.NumRetries, 1)
		normalizeDurations(retry.PerTryTimeout)
		slices.Sort(retry.RetryConditions)
	}
	if cors := a.CorsPolicy; cors != nil {
		dropZero(&cors.AllowCredentials, &cors.Disabled)
		dropZero(&cors.MaxAge)
		sortEach(cors.AllowHeaders, cors.AllowMethods, cors.AllowOrigins, cors.AllowOriginRegexes, cors.ExposeHeaders)
	}
	if abort := a.FaultInjectionPolicy.GetAbort(); abort != nil {
		setDefault(&abort.Percentage, 0)
	}
	if delay := a.FaultInjectionPolicy.GetDelay(); delay != nil {
		setDefault(&delay.Percentage, 0)
		normalizeDurations(delay.FixedDelay)
	}
	dropEmpty(&a.FaultInjectionPolicy)
	if a.CachePolicy != nil {
		normalizeCachePolicy(a.CachePolicy)
	}
}

func normalizeCachePolicy(c *computepb.CachePolicy) {
	normalizeDurations(c.ClientTtl, c.DefaultTtl, c.MaxTtl, c.ServeWhileStale)
	for _, negative := range c.NegativeCachingPolicy {
		normalizeDurations(negative.Ttl)
	}
	sortBy(c.NegativeCachingPolicy, (*computepb.CachePolicyNegativeCachingPolicy).GetCode)
	key := c.CacheKeyPolicy
	sortEach(c.CacheBypassRequestHeaderNames, key.GetExcludedQueryParameters(), key.GetIncludedQueryParameters(),
		key.GetIncludedCookieNames(), key.GetIncludedHeaderNames())
}

func normalizeHeaderAction(action **computepb.HttpHeaderAction) {
	a := *action
	if a == nil {
		return
	}
	sortEach(a.RequestHeadersToRemove, a.ResponseHeadersToRemove)
	for _, options := range [][]*computepb.HttpHeaderOption{a.RequestHeadersToAdd, a.ResponseHeadersToAdd} {
		for _, option := range options {
			setDefault(&option.HeaderValue, "")
			option.Replace = new(replaces(option))
		}
		sortBy(options, func(o *computepb.HttpHeaderOption) string { return lowerASCII(o.GetHeaderName()) })
	}
	dropEmpty(action)
}

var headerVariable = regexp.MustCompile(`\{\w+\}`)

// replaces applies the API's default: a value replaces others unless it holds a variable.
func replaces(o *computepb.HttpHeaderOption) bool {
	if o != nil && o.Replace != nil {
		return *o.Replace
	}
	return !headerVariable.MatchString(o.GetHeaderValue())
}

func normalizeDurations(durations ...*computepb.Duration) {
	for _, d := range durations {
		if d != nil {
			setDefault(&d.Seconds, 0)
			dropZero(&d.Nanos)
		}
	}
}

func setDefault[T any](p **T, value T) {
	if *p == nil {
		*p = new(value)
	}
}

func dropZero[T comparable](fields ...**T) {
	var zero T
	for _, p := range fields {
		if *p != nil && **p == zero {
			*p = nil
		}
	}
}

func dropEmpty[M proto.Message](p *M) {
	if isEmpty(*p) {
		var none M
		*p = none
	}
}

func isEmpty(m proto.Message) bool { return proto.Size(m) == 0 }

func sortEach(all ...[]string) {
	for _, list := range all {
		slices.Sort(list)
	}
}

func sortBy[T any, K cmp.Ordered](list []T, key func(T) K) {
	slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}

func sortByList[T any](list []T, key func(T) []string) {
	slices.SortStableFunc(list, func(a, b T) int { return slices.Compare(key(a), key(b)) })
}
