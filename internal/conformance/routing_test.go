package conformance

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/encoding/protojson"
)

func (p *project) urlMaps() *compute.UrlMapsClient { return connect(p, compute.NewUrlMapsRESTClient) }

func (p *project) createURLMap(urlMap *computepb.UrlMap) error {
	client, name := p.urlMaps(), p.name("map")
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.Delete(ctx, &computepb.DeleteUrlMapRequest{Project: p.id, UrlMap: name}))
	})
	urlMap.Name = &name
	return wait(client.Insert(p.ctx, &computepb.InsertUrlMapRequest{Project: p.id, UrlMapResource: urlMap}))
}

// parseURLMap reads a map's fields as JSON with single quotes, in which HIT and MISS
// stand for two new backend services. MISS is the map's default.
func (p *project) parseURLMap(fields string) *computepb.UrlMap {
	p.Helper()
	quoted := func(suffix string) string { return `"` + p.newService(suffix).GetSelfLink() + `"` }
	text := strings.NewReplacer("'", `"`, "HIT", quoted("hit"), "MISS", quoted("miss")).Replace("{'defaultService': MISS, " + fields + "}")
	urlMap := &computepb.UrlMap{}
	p.check(protojson.Unmarshal([]byte(text), urlMap))
	return urlMap
}

// everyHost sends all requests to one matcher with the given rules.
func everyHost(rules string) string {
	return "'hostRules': [{'hosts': ['*'], 'pathMatcher': 'm'}], 'pathMatchers': [{'name': 'm', 'defaultService': MISS, " + rules + "}]"
}

func hitIf(match string) string {
	return everyHost("'routeRules': [{'priority': 1, 'service': HIT, 'matchRules': [{'prefixMatch': '/', " + match + "}]}]")
}

// Google runs a map's own tests when it validates it, which shows how it matches requests.
func TestRequestsMatch(t *testing.T) {
	const twoMatchers = "'pathMatchers': [{'name': 'hit', 'defaultService': HIT}, {'name': 'miss', 'defaultService': MISS}]"
	for name, c := range map[string]struct{ routing, tests string }{
		"an exact host, then the longest wildcard": {
			`'hostRules': [{'hosts': ['*', '*.b.test'], 'pathMatcher': 'miss'}, {'hosts': ['*.test', 'a.b.test'], 'pathMatcher': 'hit'}], ` + twoMatchers,
			`{'host': 'a.b.test', 'path': '/', 'service': HIT}, {'host': 'c.b.test', 'path': '/', 'service': MISS}, {'host': 'c.test', 'path': '/', 'service': HIT}`,
		},
		"a host in any case": {
			`'hostRules': [{'hosts': ['*'], 'pathMatcher': 'miss'}, {'hosts': ['a.test'], 'pathMatcher': 'hit'}], ` + twoMatchers,
			`{'host': 'A.Test', 'path': '/', 'service': HIT}`,
		},
		"a host with its port": {
			`'hostRules': [{'hosts': ['*'], 'pathMatcher': 'miss'}, {'hosts': ['a.test:8080'], 'pathMatcher': 'hit'}], ` + twoMatchers,
			`{'host': 'a.test:8080', 'path': '/', 'service': HIT}, {'host': 'a.test', 'path': '/', 'service': MISS}`,
		},
		"a regular expression over the whole value": {
			hitIf(`'headerMatches': [{'headerName': 'x-a', 'regexMatch': 'b+'}]`),
			`{'host': 'a.test', 'path': '/', 'headers': [{'name': 'x-a', 'value': 'bb'}], 'service': HIT},
			 {'host': 'a.test', 'path': '/', 'headers': [{'name': 'x-a', 'value': 'abb'}], 'service': MISS}`,
		},
		"a path only in its own case": {
			everyHost(`'pathRules': [{'paths': ['/a'], 'service': HIT}]`),
			`{'host': 'a.test', 'path': '/a', 'service': HIT}, {'host': 'a.test', 'path': '/A', 'service': MISS}`,
		},
		"an inverted test of an absent header": {
			hitIf(`'headerMatches': [{'headerName': 'x-a', 'exactMatch': '1', 'invertMatch': true}]`),
			`{'host': 'a.test', 'path': '/', 'service': HIT}`,
		},
		"the first of repeated parameters": {
			hitIf(`'queryParameterMatches': [{'name': 'a', 'exactMatch': '1'}]`),
			`{'host': 'a.test', 'path': '/?a=1&a=2', 'service': HIT}, {'host': 'a.test', 'path': '/?a=2&a=1', 'service': MISS}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			probe(t, func(p *project) {
				urlMap := p.parseURLMap(c.routing + ", 'tests': [" + c.tests + "]")
				urlMap.Name = new(p.name("map"))
				answer, err := p.urlMaps().Validate(p.ctx, &computepb.ValidateUrlMapRequest{
					Project: p.id, UrlMap: urlMap.GetName(), UrlMapsValidateRequestResource: &computepb.UrlMapsValidateRequest{Resource: urlMap},
				})
				p.check(err)
				if !answer.GetResult().GetTestPassed() {
					p.Errorf("got %v", answer)
				}
			})
		})
	}
}

func TestAURLMapWhoseWeightsAreAllZeroIsRefused(t *testing.T) {
	probe(t, func(p *project) {
		urlMap := p.parseURLMap(everyHost(`'routeRules': [{'priority': 1, 'matchRules': [{'prefixMatch': '/'}],
			'routeAction': {'weightedBackendServices': [{'backendService': HIT, 'weight': 0}, {'backendService': MISS, 'weight': 0}]}}]`))
		p.wantRefusal(p.createURLMap(urlMap), http.StatusBadRequest, "invalid")
	})
}

// Google's documents or gcloud rule these out, and maps in use show that the API takes them.
func TestURLMapsAreTaken(t *testing.T) {
	for name, fields := range map[string]string{
		"with a matcher that no host uses": `'pathMatchers': [{'name': 'm', 'defaultService': HIT}]`,
		"with a test that has no path, and so asks for the root": everyHost(`'pathRules': [{'paths': ['/'], 'service': HIT}]`) +
			`, 'tests': [{'host': 'a.test', 'service': HIT}]`,
		"with both kinds of rule in different matchers": `
			'hostRules': [{'hosts': ['a.test'], 'pathMatcher': 'a'}, {'hosts': ['b.test'], 'pathMatcher': 'b'}],
			'pathMatchers': [
				{'name': 'a', 'defaultService': MISS, 'pathRules': [{'paths': ['/a'], 'service': HIT}]},
				{'name': 'b', 'defaultService': MISS, 'routeRules': [{'priority': 1, 'matchRules': [{'prefixMatch': '/'}], 'service': HIT}]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			probe(t, func(p *project) {
				p.check(p.createURLMap(p.parseURLMap(fields)))
			})
		})
	}
}

// A new backend is warmed through a host that no request can have.
func TestAURLMapKeepsAnInvalidHostAndItsOrder(t *testing.T) {
	probe(t, func(p *project) {
		sent := p.parseURLMap(`'hostRules': [{'hosts': ['warm.safelb.invalid', 'a.test'], 'pathMatcher': 'm'}], 'pathMatchers': [{'name': 'm', 'defaultService': HIT}]`)
		p.check(p.createURLMap(sent))
		got, err := p.urlMaps().Get(p.ctx, &computepb.GetUrlMapRequest{Project: p.id, UrlMap: sent.GetName()})
		p.check(err)
		if rules := got.GetHostRules(); len(rules) != 1 || !slices.Equal(rules[0].GetHosts(), sent.GetHostRules()[0].GetHosts()) {
			p.Errorf("got %v", rules)
		}
	})
}
