package conformance

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	certificatemanager "cloud.google.com/go/certificatemanager/apiv1"
	"cloud.google.com/go/certificatemanager/apiv1/certificatemanagerpb"
	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/iterator"
)

const managerHost = "//certificatemanager.googleapis.com/"

func (p *project) manager() *certificatemanager.Client {
	return connect(p, certificatemanager.NewRESTClient)
}

func (p *project) location() string { return "projects/" + p.id + "/locations/global" }

func deleteAuthorization(ctx context.Context, client *certificatemanager.Client, name string) error {
	return wait(client.DeleteDnsAuthorization(ctx, &certificatemanagerpb.DeleteDnsAuthorizationRequest{Name: name}))
}

func deleteCertificateMap(ctx context.Context, client *certificatemanager.Client, name string) error {
	return wait(client.DeleteCertificateMap(ctx, &certificatemanagerpb.DeleteCertificateMapRequest{Name: name}))
}

func (p *project) createAuthorization(suffix string) (*certificatemanagerpb.DnsAuthorization, error) {
	client, id := p.manager(), p.name(suffix)
	p.removeLater(id, func(ctx context.Context) error {
		return deleteAuthorization(ctx, client, p.location()+"/dnsAuthorizations/"+id)
	})
	return result(client.CreateDnsAuthorization(p.ctx, &certificatemanagerpb.CreateDnsAuthorizationRequest{
		Parent: p.location(), DnsAuthorizationId: id, DnsAuthorization: &certificatemanagerpb.DnsAuthorization{Domain: p.domain()},
	}))
}

func (p *project) newCertificateMap() (name string) {
	p.Helper()
	client, id := p.manager(), p.name("certs")
	name = p.location() + "/certificateMaps/" + id
	p.removeLater(id, func(ctx context.Context) error { return deleteCertificateMap(ctx, client, name) })
	_, err := result(client.CreateCertificateMap(p.ctx, &certificatemanagerpb.CreateCertificateMapRequest{
		Parent: p.location(), CertificateMapId: id, CertificateMap: &certificatemanagerpb.CertificateMap{},
	}))
	p.check(err)
	return name
}

// newCertificate is never issued, since no load balancer serves its domain.
func (p *project) newCertificate() (name string) {
	p.Helper()
	client, id := p.manager(), p.name("cert")
	name = p.location() + "/certificates/" + id
	p.removeLater(id, func(ctx context.Context) error {
		return wait(client.DeleteCertificate(ctx, &certificatemanagerpb.DeleteCertificateRequest{Name: name}))
	})
	managed := &certificatemanagerpb.Certificate_ManagedCertificate{Domains: []string{p.domain()}}
	_, err := result(client.CreateCertificate(p.ctx, &certificatemanagerpb.CreateCertificateRequest{
		Parent: p.location(), CertificateId: id,
		Certificate: &certificatemanagerpb.Certificate{Type: &certificatemanagerpb.Certificate_Managed{Managed: managed}},
	}))
	p.check(err)
	return name
}

func (p *project) createEntry(certificateMap, id, certificate string) error {
	client, name := p.manager(), certificateMap+"/certificateMapEntries/"+id
	p.removeLater(name, func(ctx context.Context) error {
		return wait(client.DeleteCertificateMapEntry(ctx, &certificatemanagerpb.DeleteCertificateMapEntryRequest{Name: name}))
	})
	_, err := result(client.CreateCertificateMapEntry(p.ctx, &certificatemanagerpb.CreateCertificateMapEntryRequest{
		Parent: certificateMap, CertificateMapEntryId: id,
		CertificateMapEntry: &certificatemanagerpb.CertificateMapEntry{
			Match: &certificatemanagerpb.CertificateMapEntry_Hostname{Hostname: p.domain()}, Certificates: []string{certificate},
		},
	}))
	return err
}

func TestADomainHasOneAuthorizationAndANewOneHasANewRecord(t *testing.T) {
	probe(t, func(p *project) {
		first, err := p.createAuthorization("a")
		p.check(err)
		_, err = p.createAuthorization("b")
		p.wantRefusal(err, http.StatusConflict, "")

		p.check(deleteAuthorization(p.ctx, p.manager(), first.GetName()))
		again, err := p.createAuthorization("a")
		p.check(err)
		if data := again.GetDnsResourceRecord().GetData(); data == first.GetDnsResourceRecord().GetData() {
			p.Errorf("both have the CNAME %q", data)
		}
	})
}

func TestAHostnameHasOneEntryAndThatHoldsItsMap(t *testing.T) {
	probe(t, func(p *project) {
		certificateMap, certificate := p.newCertificateMap(), p.newCertificate()
		p.check(p.createEntry(certificateMap, "a", certificate))
		p.wantRefusal(p.createEntry(certificateMap, "b", certificate), http.StatusConflict, "")
		p.wantRefusal(deleteCertificateMap(p.ctx, p.manager(), certificateMap), http.StatusBadRequest, "")
	})
}

// The filter serves where the list of all operations is too long to search.
func TestOperationsCanBeFilteredToThoseThatRun(t *testing.T) {
	probe(t, func(p *project) {
		p.newCertificateMap()
		operations := p.manager().ListOperations(p.ctx, &longrunningpb.ListOperationsRequest{Name: p.location(), Filter: "done=false"})
		for operation, err := operations.Next(); !errors.Is(err, iterator.Done); operation, err = operations.Next() {
			p.check(err)
			if operation.GetDone() {
				p.Errorf("%s is listed, though it has ended", operation.GetName())
			}
		}
	})
}

// safelb first tries one list for all entries, and may wait for an entry whose certificate is not issued yet.
func TestAnEntryIsListedAcrossMapsAndTurnsActiveUnissued(t *testing.T) {
	const patience, pause = 15 * time.Minute, 10 * time.Second
	probe(t, func(p *project) {
		certificateMap := p.newCertificateMap()
		p.check(p.createEntry(certificateMap, "a", p.newCertificate()))
		for began := time.Now(); p.listedEntry().GetState() != certificatemanagerpb.ServingState_ACTIVE; p.check(gax.Sleep(p.ctx, pause)) {
			if time.Since(began) > patience {
				p.Fatalf("the entry is not active after %s", patience)
			}
		}
	})
}

// listedEntry finds the test's entry among those of all maps.
func (p *project) listedEntry() *certificatemanagerpb.CertificateMapEntry {
	p.Helper()
	entries := p.manager().ListCertificateMapEntries(p.ctx, &certificatemanagerpb.ListCertificateMapEntriesRequest{Parent: p.location() + "/certificateMaps/-"})
	for entry, err := entries.Next(); !errors.Is(err, iterator.Done); entry, err = entries.Next() {
		p.check(err)
		if entry.GetHostname() == p.domain() {
			return entry
		}
	}
	p.Fatal("the list of all maps' entries lacks the new one")
	return nil
}
