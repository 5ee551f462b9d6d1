package gcp_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

func healthy(service refs.Ref) *lbplan.Wait {
	return &lbplan.Wait{Until: lbplan.Healthy, Resource: service, Groups: []refs.Ref{group}, Duration: 5 * time.Minute}
}

func TestUnhealthyGroupNeverPasses(t *testing.T) {
	inWorld(t, func(w *world) {
		plan := planOf(step("healthy", healthy(service)))
		w.sim.SetUnhealthyGroups(group)
		w.mustWait(plan, "no healthy endpoint in web", gcp.Timeout(time.Hour))
		w.mustWait(plan, "no healthy endpoint in web", gcp.NoWait())
		time.AfterFunc(time.Minute, func() { w.sim.SetUnhealthyGroups() })
		if took := w.mustComplete(plan); took > 66*time.Second {
			w.Errorf("took %s", took)
		}
	}, site)
}

func TestSilentGroupGetsTheDuration(t *testing.T) {
	inWorld(t, func(w *world) {
		unused := service.Named("unused")
		w.mustComplete(planOf(step("create", insert(unused, body.Apply(w.live(service), body.Object{"usedBy": nil})))))
		plan := planOf(step("healthy", healthy(unused)))
		if took := w.mustComplete(plan, gcp.NoWait()); took != 5*time.Minute {
			w.Errorf("took %s", took)
		}
		if next := w.mustWait(plan, "reports no health", gcp.NeverBlock()).NextPass; next.Sub(w.sim.Now()).Round(time.Minute) != 5*time.Minute {
			w.Errorf("the next pass is at %s", next)
		}

		w.patch(unused, body.Object{"backends": []any{}})
		if _, err := w.cloud.Apply(w.Context(), plan); !errors.Is(err, gcp.ErrStale) {
			w.Errorf("with the backend gone, got %v", err)
		}
	}, site)
}

func TestIssuanceFailsOnlyForGood(t *testing.T) {
	inWorld(t, func(w *world) {
		w.sim.SetStuckDomains("d0.example.com")
		certificate := gcp.Ref("locations/global/certificates/d0")
		w.mustWait(domainsPlan(2), "d0.example.com: CNAME_MISMATCH", gcp.Timeout(3*time.Hour))

		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.ServerError, Nth: 3, Count: 40})
		time.AfterFunc(time.Hour, func() { must(0, w.sim.SetCertificateTrouble(certificate, gcpsim.FailedForGood)) })
		_, err := w.cloud.Apply(w.Context(), planOf(step("issued", &lbplan.Wait{Until: lbplan.Issued, Resource: certificate})))
		if _, ok := errors.AsType[*gcp.IssuanceError](err); !ok {
			w.Errorf("got %v", err)
		}
	}, site)
}

type resolverFunc func(host string) ([]netip.Addr, error)

func (f resolverFunc) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	return f(host)
}

func TestMoved(t *testing.T) {
	old := netip.MustParseAddr("192.0.2.1")
	plan := planOf(step("moved", &lbplan.Wait{Until: lbplan.Moved, Names: []string{"*.a.test"}, Addresses: []netip.Addr{old}}))
	for _, test := range []struct {
		address string
		err     error
		why     string
	}{
		{address: "::ffff:192.0.2.1", why: "*.a.test still points at 192.0.2.1"},
		{address: "192.0.2.2"},
		{err: &net.DNSError{IsNotFound: true}},
		{err: &net.DNSError{IsTimeout: true}, why: "could not be looked up"},
	} {
		inWorld(t, func(w *world) {
			w.cloud = must(gcp.Config{Resolver: resolverFunc(func(host string) ([]netip.Addr, error) {
				if host != "safelb-probe.a.test." {
					w.Errorf("looked up %q", host)
				}
				address, _ := netip.ParseAddr(test.address)
				return []netip.Addr{address}, test.err
			})}.NewClient(w.Context(), w.sim.ClientOptions()...))
			if test.why == "" {
				w.mustComplete(plan)
			} else {
				w.mustWait(plan, test.why, gcp.Timeout(time.Hour))
			}
		})
	}
}
