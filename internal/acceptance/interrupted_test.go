package acceptance

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/routes"
)

// These are the faults that random histories have found. Each applies its specs in turn,
// stops the last but one at points along its way, and slows some writes of the last.
func TestFoundByHistories(t *testing.T) {
	plainHTTP := func(s *site) { s.HTTP = "only" }
	domains := func(names ...string) func(*site) { return func(s *site) { s.Domains = names } }
	all := func(edits ...func(*site)) func(*site) {
		return func(s *site) {
			for _, edit := range edits {
				edit(s)
			}
		}
	}
	none, newProxy, newAddress := all(), func(s *site) { s.Proxy = 1 }, func(s *site) { s.Address = "second-ip" }
	upload := func(n int) func(*site) { return func(s *site) { s.Upload = n } }
	onInternet := func(s *site) { s.Services[0].Groups = "net:a.example.org" }
	classic, migrated := func(s *site) { s.Type = routes.Classic }, func(s *site) { s.Type = routes.GlobalExternal }
	compute, onMap := func(s *site) { s.Mode = lbplan.ComputeMode }, func(s *site) { s.Mode = lbplan.MapMode }
	const www, a, wildcard = "www.example.com", "a.example.com", "*.example.com"

	for name, edits := range map[string][]func(*site){
		"routes change before the first rule":          {none, func(s *site) { s.Default = 1 }},
		"type changes before the first rule":           {all(classic, onInternet), migrated},
		"HTTPS goes before the first rule":             {none, plainHTTP},
		"an exact name joins an unused wildcard":       {domains(www, wildcard), domains(www, wildcard, a)},
		"a wildcard hides the PRIMARY entry":           {upload(2), domains(www, wildcard)},
		"a name falls to the PRIMARY entry":            {domains(www, "example.com"), all(domains(www), upload(3))},
		"a new proxy and a new frontend":               {none, none, all(newProxy, func(s *site) { s.IPv6 = true })},
		"a domain and a frontend leave":                {all(domains(www, a), func(s *site) { s.IPv6 = true }), newProxy, all(domains(a), func(s *site) { s.IPv6 = false })},
		"a name falls to a wildcard that moves":        {none, none, all(domains(wildcard), newAddress)},
		"HTTPS goes as the address moves":              {none, none, all(plainHTTP, newAddress)},
		"HTTPS comes":                                  {plainHTTP, func(s *site) { s.HTTP = "redirect" }, none},
		"HTTPS comes as the address moves":             {plainHTTP, none, all(newAddress, func(s *site) { s.HTTP = "redirect" })},
		"an unused map has a stale entry":              {all(compute, upload(3), domains(www, wildcard)), all(onMap, upload(0)), domains(wildcard)},
		"a name is taken over just after creation":     {all(upload(3), domains(www, "blog.example.com")), none},
		"a new proxy has no SSL policy":                {none, all(newProxy, func(s *site) { s.Policy = "" }), none},
		"the address moves as a certificate spreads":   {none, upload(1), newAddress},
		"a dropped wildcard's name is on an upload":    {domains(www, wildcard), none, all(domains(www), upload(2))},
		"HTTP gives way to HTTPS on a new address":     {plainHTTP, none, all(newAddress, func(s *site) { s.HTTP = "none" })},
		"a wildcard joins a name that PRIMARY serves":  {upload(2), domains(www, a), domains(www, a, wildcard)},
		"a wildcard takes a name back from PRIMARY":    {none, domains("example.com"), domains("example.com", wildcard)},
		"PRIMARY's upload has a name under a wildcard": {all(domains("blog.example.com", wildcard), func(s *site) { s.Bought[0] = true })},
		"an upload leaves as an overlapping one loads": {all(compute, domains(www, a), upload(1), func(s *site) { s.Bought[0] = true }), upload(3), all(domains(www), upload(0))},
		"a service on trial is dropped":                {none, func(s *site) { s.CheckPath = "/healthz" }, func(s *site) { s.Default = 1 }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for stop, more := 1, true; more; stop += 3 {
				synctest.Test(t, func(t *testing.T) { more = replay(t, edits, stop) })
			}
		})
	}
}

// replay reports whether the interrupted spec had more than stop writes.
func replay(t *testing.T, edits []func(*site), stop int) (interrupted bool) {
	w := newWorld(t, projectSeed, gcpsim.WithOperationTime(0))
	s := usualSite(routes.GlobalExternal)
	var consents []consent
	for i, edit := range edits {
		edit(&s)
		plan := w.plan(w.siteSpec(s))
		was := w.picture()
		ctx, interrupt := context.WithCancel(t.Context())
		writes := 0
		if i == len(edits)-1 {
			dawdle(plan, uint64(stop))
		}
		_, err := w.cloud.Apply(ctx, plan, allowAll, gcp.Timeout(48*time.Hour), gcp.OnEvent(func(e gcp.Event) {
			if e.Kind == gcp.StepDone && i == len(edits)-2 && !strings.HasPrefix(e.Action, "let") && !strings.HasPrefix(e.Action, "wait") {
				if writes++; writes == stop {
					interrupted = true
					interrupt()
				}
			}
		}))
		if errors.Is(err, gcp.ErrStale) { // a certificate was issued meanwhile
			_, err = w.cloud.Apply(ctx, w.plan(w.siteSpec(s)), allowAll)
		}
		if err != nil && ctx.Err() == nil {
			t.Fatalf("stop %d: %v", stop, err)
		}
		interrupt()
		time.Sleep(10 * time.Second)
		consents = append(consents, consent{plan.Hazards(), was, w.picture()})
	}
	w.wantEmpty(w.siteSpec(s))
	for _, outage := range w.sim.Outages() {
		if !slices.ContainsFunc(consents, func(c consent) bool { return c.coversOutage(outage) }) {
			t.Errorf("stop %d: %+v", stop, outage)
		}
	}
	w.writes()
	return interrupted
}
