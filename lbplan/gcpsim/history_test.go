package gcpsim_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

const newestOperations = global + "operations?orderBy=creationTimestamp+desc"

func TestOperationsAreListedForAnHour(t *testing.T) {
	c := newSite(t)
	c.want(c.get(newestOperations), "items", "")
	c.post(global+"healthChecks", "{'name':'first','type':'TCP','tcpHealthCheck':{'port':80}}")
	c.Advance(30 * time.Minute)
	c.delete(global + "healthChecks/first")
	c.want(c.get(newestOperations), "items.#", "2", "items.0.operationType", "delete", "items.0.targetLink", computeLink+"global/healthChecks/first")
	c.want(c.get(regional+"operations"), "items", "")
	c.wantRefusal(c.get(newestOperations+"&filter=status%3DDONE"), http.StatusBadRequest, "both a list filter and sort order")
	c.Advance(30 * time.Minute)
	c.want(c.get(newestOperations), "items.#", "1")
}

func TestChangesAreListedWithTheSetsTheyDeleted(t *testing.T) {
	c, set := newSite(t), record("new.site.test.", "A", "198.51.100.1")
	c.post(changes, "{'additions':["+set+"]}")
	c.post(changes, "{'deletions':["+set+"]}")
	c.want(c.get(changes+"?sortBy=changeSequence&sortOrder=descending"),
		"changes.#", "2", "changes.0.id", "2", "changes.0.deletions.0.ttl", "600", "changes.0.startTime", "2030-05-01T00:00:05.000Z")
}

func TestLeafIsBackdatedAndSaysWhenItWasSigned(t *testing.T) {
	c := newSite(t)
	c.post(changes, "{'additions':["+c.authorize("new", "new.site.test")+"]}")
	c.orderByDNS("new", "new.site.test")
	for c.get(manager+"certificates/new").at("managed.state") != "ACTIVE" {
		c.Advance(time.Minute)
	}
	chain := c.get(manager + "certificates/new").at("pemCertificate")
	if age := c.Now().Sub(must(certset.ParseChain(chain)).NotBefore); age < time.Hour {
		t.Errorf("notBefore is only %v ago", age)
	}
	if ahead := issuance.IssuedBy(chain).Sub(c.Now()); ahead < 4*time.Minute || ahead > 5*time.Minute {
		t.Errorf("it counts as issued %v from now, want the margin of 5 minutes", ahead)
	}
}

func TestSeededTimestamps(t *testing.T) {
	c := start(t, gcpsim.WithClock(frozen{}), gcpsim.WithSnapshot([]byte(`{"projects/p/global/healthChecks": [
		{"name": "unstated"}, {"name": "ahead", "creationTimestamp": "2031-01-01T00:00:00Z"}, {"name": "recent", "creationTimestamp": "2030-04-30T23:50:00Z"}]}`)))
	for _, name := range []string{"unstated", "ahead"} {
		c.want(c.get(global+"healthChecks/"+name), "creationTimestamp", "2030-04-29T16:00:00.000-08:00")
	}
	c.want(c.get(newestOperations), "items.#", "1", "items.0.targetLink", computeLink+"global/healthChecks/recent", "items.0.endTime", "2030-04-30T15:50:00.000-08:00")
}

func withHistory(fields string) gcpsim.Option {
	history := strings.ReplaceAll("{'_history': {'readAt': '2030-05-01T00:00:00Z', "+fields+"},", "'", `"`)
	return gcpsim.WithSnapshot(bytes.Replace(site, []byte("{"), []byte(history), 1))
}

func TestSeededChangeIsStillCached(t *testing.T) {
	address := newSite(t).get(zones + "/site/rrsets/www.site.test./A").at("rrdatas.0")
	lowered := withHistory(fmt.Sprintf(`'zones': {'projects/p/managedZones/site': [{'at': '2030-04-30T23:00:00Z',
		'deleted': [{'name': 'www.site.test.', 'type': 'A', 'ttl': 86400, 'rrdatas': ['%s']}], 'added': [%s]}]}`, address, record("www.site.test.", "A", address)))
	for wait, down := range map[time.Duration]bool{22 * time.Hour: true, 23 * time.Hour: false} {
		c := newSite(t, lowered)
		c.write(http.MethodPatch, zones+"/site/rrsets/www.site.test./A", "{'rrdatas':['198.51.100.1']}")
		c.Advance(wait)
		c.delete(global + "forwardingRules/https")
		if got := strings.Contains(fmt.Sprint(c.Outages()), "www.site.test"); got != down {
			t.Errorf("after %v: %v", wait, c.Outages())
		}
	}
}

func TestBadHistoryIsRefused(t *testing.T) {
	for _, fields := range []string{
		"'writes': 7",
		"'writes': {'projects/p/managedZones/site': '2030-05-01T00:00:00Z'}",
		"'zones': {'projects/p/managedZones/none': []}",
		"'zones': {'projects/p/managedZones/site': [{'deleted': [{'name': 'www.other.test.', 'type': 'A'}]}]}",
		"'zones': {'projects/p/managedZones/site': [{'added': [null]}]}",
	} {
		if _, err := gcpsim.New(withHistory(fields)); !errors.Is(err, gcpsim.ErrInvalidSnapshot) {
			t.Errorf("%s: got %v", fields, err)
		}
	}
}
