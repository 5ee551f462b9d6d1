package conformance

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/googleapis/gax-go/v2"
	dns "google.golang.org/api/dns/v1"
)

// zone is a test's one managed zone.
type zone struct {
	*project
	api  *dns.Service
	name string
}

func (p *project) createZone(visibility, dnssec string) (zone, error) {
	z := zone{p, connect(p, dns.NewService), p.name("zone")}
	p.removeLater(z.name, z.remove)
	_, err := z.api.ManagedZones.Create(p.id, &dns.ManagedZone{
		Name: z.name, DnsName: p.domain() + ".", Description: "A conformance test of safelb",
		Visibility: visibility, DnssecConfig: &dns.ManagedZoneDnsSecConfig{State: dnssec},
	}).Context(p.ctx).Do()
	return z, err
}

func (p *project) newZone(dnssec string) zone {
	p.Helper()
	z, err := p.createZone("public", dnssec)
	p.check(err)
	return z
}

func (z zone) remove(ctx context.Context) error {
	sets, err := z.sets(ctx)
	if len(sets) > 0 {
		err = z.change(ctx, &dns.Change{Deletions: sets})
	}
	return errors.Join(err, z.api.ManagedZones.Delete(z.id, z.name).Context(ctx).Do())
}

// sets returns the record sets at the one name that the tests write to.
func (z zone) sets(ctx context.Context) ([]*dns.ResourceRecordSet, error) {
	list, err := z.api.ResourceRecordSets.List(z.id, z.name).Name(z.host()).Context(ctx).Do()
	if err != nil {
		return nil, err
	}
	return list.Rrsets, nil
}

func (z zone) host() string { return "www." + z.domain() + "." }

func (z zone) set(kind string, data ...string) []*dns.ResourceRecordSet {
	return []*dns.ResourceRecordSet{{Name: z.host(), Type: kind, Ttl: 300, Rrdatas: data}}
}

func (z zone) change(ctx context.Context, change *dns.Change) error {
	_, err := z.api.Changes.Create(z.id, z.name, change).Context(ctx).Do()
	return err
}

// patch waits for its operation.
func (z zone) patch(patch *dns.ManagedZone) {
	z.Helper()
	z.await(z.api.ManagedZones.Patch(z.id, z.name, patch).Context(z.ctx).Do())
}

func (z zone) get() *dns.ManagedZone {
	z.Helper()
	got, err := z.api.ManagedZones.Get(z.id, z.name).Context(z.ctx).Do()
	z.check(err)
	return got
}

func (z zone) await(operation *dns.Operation, err error) {
	z.Helper()
	for err == nil && operation.Status != "done" {
		z.check(gax.Sleep(z.ctx, time.Second))
		operation, err = z.api.ManagedZoneOperations.Get(z.id, z.name, operation.Id).Context(z.ctx).Do()
	}
	z.check(err)
}

func TestRecordsReadBackAsWritten(t *testing.T) {
	for kind, data := range map[string][]string{
		"A":    {"192.0.2.2", "192.0.2.1"},
		"AAAA": {"2001:db8::1"},
		"TXT":  {`"Say \"hi\"" "C:\\dir"`},
	} {
		t.Run(kind, func(t *testing.T) {
			probe(t, func(p *project) {
				z := p.newZone("off")
				p.check(z.change(p.ctx, &dns.Change{Additions: z.set(kind, data...)}))
				sets, err := z.sets(p.ctx)
				p.check(err)
				if len(sets) != 1 {
					p.Fatalf("got %d record sets", len(sets))
				}
				if !slices.Equal(sets[0].Rrdatas, data) {
					p.Errorf("got %q, want %q", sets[0].Rrdatas, data)
				}
			})
		})
	}
}

func TestADeletionMustMatchInOrder(t *testing.T) {
	probe(t, func(p *project) {
		z := p.newZone("off")
		p.check(z.change(p.ctx, &dns.Change{Additions: z.set("A", "192.0.2.1", "192.0.2.2")}))
		err := z.change(p.ctx, &dns.Change{Deletions: z.set("A", "192.0.2.2", "192.0.2.1")})
		p.wantRefusal(err, http.StatusPreconditionFailed, "conditionNotMet")
	})
}

// A change whose answer was lost is checked by reading, since it cannot be sent again.
func TestAChangeIsNotReplayed(t *testing.T) {
	probe(t, func(p *project) {
		z := p.newZone("off")
		call := z.api.Changes.Create(p.id, z.name, &dns.Change{Additions: z.set("A", "192.0.2.1")}).ClientOperationId("once").Context(p.ctx)
		_, err := call.Do()
		p.check(err)
		_, err = call.Do()
		p.wantRefusal(err, http.StatusConflict, "alreadyExists")
	})
}

func TestASignedZoneSurvivesAPatchAndCanBeDeleted(t *testing.T) {
	probe(t, func(p *project) {
		z := p.newZone("on")
		z.patch(&dns.ManagedZone{Description: "Changed"})
		if got := z.get(); got.DnssecConfig == nil || got.DnssecConfig.State != "on" {
			p.Errorf("got %+v", got.DnssecConfig)
		}
		p.check(z.remove(p.ctx))
	})
}

func TestSigningAgainMakesNewKeys(t *testing.T) {
	probe(t, func(p *project) {
		z := p.newZone("off")
		seen := map[string]bool{}
		for range 2 {
			z.patch(&dns.ManagedZone{DnssecConfig: &dns.ManagedZoneDnsSecConfig{State: "on"}})
			keys, err := z.api.DnsKeys.List(p.id, z.name).Context(p.ctx).Do()
			p.check(err)
			for _, key := range keys.DnsKeys {
				seen[key.PublicKey] = true
			}
			z.patch(&dns.ManagedZone{DnssecConfig: &dns.ManagedZoneDnsSecConfig{State: "off"}})
		}
		if len(seen) != 4 {
			p.Errorf("got %d different keys, want two each time", len(seen))
		}
	})
}

func TestAPrivateZoneTakesNoDNSSECSetting(t *testing.T) {
	probe(t, func(p *project) {
		_, err := p.createZone("private", "off")
		p.wantRefusal(err, http.StatusPreconditionFailed, "conditionNotMet")
	})
}

func TestAPageHoldsAThousandRecordSetsAtMost(t *testing.T) {
	probe(t, func(p *project) {
		z := p.newZone("off")
		call := z.api.ResourceRecordSets.List(p.id, z.name).Context(p.ctx)
		_, err := call.MaxResults(1000).Do()
		p.check(err)
		_, err = call.MaxResults(1001).Do()
		p.wantRefusal(err, http.StatusBadRequest, "")
	})
}

// safelb changes a zone by sending it back whole.
func TestAnUpdateRemovesALabelAndKeepsTheNameServers(t *testing.T) {
	probe(t, func(p *project) {
		z := p.newZone("off")
		z.patch(&dns.ManagedZone{Labels: map[string]string{"stays": "1", "goes": "1"}})
		sent := z.get()
		delete(sent.Labels, "goes")
		z.await(z.api.ManagedZones.Update(p.id, z.name, sent).Context(p.ctx).Do())
		if got := z.get(); !maps.Equal(got.Labels, sent.Labels) || len(got.NameServers) == 0 || !slices.Equal(got.NameServers, sent.NameServers) {
			p.Errorf("got %v and %v, want %v and %v", got.Labels, got.NameServers, sent.Labels, sent.NameServers)
		}
	})
}

// So a child zone answers nobody until its parent has an NS set for it.
func TestAChildZoneHasOtherNameServersThanItsParent(t *testing.T) {
	probe(t, func(p *project) {
		parent := p.newZone("off")
		child := zone{p, parent.api, p.name("child")}
		p.removeLater(child.name, func(ctx context.Context) error {
			return child.api.ManagedZones.Delete(p.id, child.name).Context(ctx).Do()
		})
		made, err := child.api.ManagedZones.Create(p.id, &dns.ManagedZone{
			Name: child.name, DnsName: "child." + p.domain() + ".", Description: "A conformance test of safelb",
		}).Context(p.ctx).Do()
		p.check(err)
		if servers := parent.get().NameServers; len(made.NameServers) == 0 || slices.Contains(servers, made.NameServers[0]) {
			p.Errorf("the child has %v, and the parent %v", made.NameServers, servers)
		}
	})
}
