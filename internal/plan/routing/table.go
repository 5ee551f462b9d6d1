package routing

import (
	"net/url"
	"sync"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A table is one version of a URL map. A map can have thousands of rules, so
// what follows from them is worked out only if it is needed, and only once.
type table struct {
	view.URLMap                          // which may be respelled, as long as it routes alike
	message     func() *computepb.UrlMap // with the rules in their stated order, by which people know them
	normal      func() *computepb.UrlMap
	router      func() (*routes.Router, error)
	serving     func() []refs.Ref
	routed      func() map[refs.Ref]bool
}

func (p *planner) newTable(urlMap view.URLMap) *table {
	t := &table{URLMap: urlMap}
	t.message = sync.OnceValue(func() *computepb.UrlMap { return p.URLMapMessage(urlMap) })
	t.normal = sync.OnceValue(func() *computepb.UrlMap { return routes.Normalize(t.message()) })
	t.router = sync.OnceValues(func() (*routes.Router, error) { return routes.Compile(t.message(), p.LB.Type) })
	t.serving = sync.OnceValue(func() []refs.Ref { return t.ServingBackends() })
	t.routed = sync.OnceValue(func() map[refs.Ref]bool { return lists.Set(t.RoutedBackends()) })
	return t
}

// live returns a URL map as it was read, without warm-up routes.
func (p *planner) live(r refs.Ref) *table {
	if p.tables[r] == nil {
		p.tables[r] = p.newTable(p.World.Before.URLMap(r).WithoutWarmUp())
	}
	return p.tables[r]
}

// compare says which requests move from one map to another.
func (p *planner) compare(before, after *table) *routes.Difference {
	difference, err := routes.Diff(before.message(), after.message(), p.LB.Type)
	if err != nil {
		difference = world.AllUndecided(before.URLMap, after.URLMap, err)
	}
	return &difference
}

// follow routes the request that a client makes for a redirect's location. A map that does not compile routes nothing.
func (t *table) follow(location string) routes.Result {
	router, err := t.router()
	if err != nil {
		return routes.Result{}
	}
	target, err := url.Parse(location)
	if err != nil {
		return routes.Result{}
	}
	return router.Match(routes.Request{Scheme: target.Scheme, Host: target.Host, Path: target.RequestURI()})
}
