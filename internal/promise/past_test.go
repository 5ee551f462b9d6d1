package promise

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net/netip"
	"testing"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/refs"
)

// ago starts the record, and returns a time some minutes before the plan.
func (f *fixture) ago(minutes int) time.Time {
	if f.Past.ReadAt.IsZero() {
		f.Past = Past{ReadAt: f.Now, Writes: map[refs.Ref]time.Time{}, Gone: map[refs.Ref][]GoneSet{}}
	}
	return f.Now.Add(-time.Duration(minutes) * time.Minute)
}

func (f *fixture) written(short string, minutes int) {
	at := f.ago(minutes)
	f.Past.Writes[ref(short)], f.Resources[ref(short)]["updateTime"] = at, at.Format(time.RFC3339)
}

func (f *fixture) created(short string, minutes int) {
	f.Resources[ref(short)]["creationTimestamp"] = f.ago(minutes).Format(time.RFC3339)
}

func (f *fixture) replaced(set dnszone.RecordSet, ttlMinutes, minutes int) {
	at := f.ago(minutes)
	set.TTL = int64(ttlMinutes * 60)
	f.Past.Gone[exampleZone] = append(f.Past.Gone[exampleZone], GoneSet{set, at})
}

// issued gives a managed certificate a leaf with no SCT, whose notBefore is an hour and five minutes early.
func (f *fixture) issued(short, name string, minutes int) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	leaf := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: f.ago(minutes + 65), NotAfter: f.Now.AddDate(0, 3, 0)}
	der, err := x509.CreateCertificate(nil, leaf, leaf, key.Public(), key)
	if err != nil {
		panic(err)
	}
	f.has(short, `{'managed': {'domains': ['%s'], 'status': 'ACTIVE'}}`, name)
	f.Resources[ref(short)]["certificate"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// twoAddresses serves www on both addresses, by HTTPS alone.
func twoAddresses(records ...dnszone.RecordSet) *fixture {
	f := site().hasRecords(records...)
	delete(f.Resources, ref("forwardingRules/http"))
	f.has("forwardingRules/next", "%s", httpsRule(newIP))
	return f
}

// restOfPlans wait for just what is left of a delay that began before them.
var restOfPlans = map[string]func() *fixture{
	"delete a service that the map may just have let go": func() *fixture {
		f := site()
		f.has("backendServices/former", "%s", serviceOf("green"))
		f.written("urlMaps/main", 2)
		f.remove("backendServices/former", f.wait(3))
		return f
	},
	"delete a certificate that its entry may just have let go": func() *fixture {
		f := mappedSite(www)
		f.has("certificates/former", `{'sanDnsnames': ['%s']}`, www)
		f.written("certificateMapEntries/e0", 1)
		f.remove("certificates/former", f.wait(4))
		return f
	},
	"switch to a backend that is warming up": func() *fixture {
		f := site()
		f.has("backendServices/next", "%s", serviceOf("green"))
		f.has("urlMaps/main", "%s", warming("next"))
		f.written("urlMaps/main", 1)
		f.write(Replace, "urlMaps/main", `{'defaultService': 'next'}`, f.wait(4))
		return f
	},
	"drop a certificate whose successor was just issued": func() *fixture {
		f := site()
		f.issued("sslCertificates/new", www, 10)
		f.has(proxy, `{'urlMap': 'main', 'sslCertificates': ['old', 'new']}`)
		f.write(Merge, proxy, `{'sslCertificates': ['new']}`, f.wait(20))
		return f
	},
	"drop a certificate whose successor was just attached": func() *fixture {
		f := site()
		f.has("sslCertificates/new", `{'subjectAlternativeNames': ['%s']}`, www)
		f.created("sslCertificates/new", 600)
		f.has(proxy, `{'urlMap': 'main', 'sslCertificates': ['old', 'new']}`)
		f.written(proxy, 6)
		f.editList(proxy, detach("old"), f.wait(9))
		return f
	},
	"empty the list beside a map that was just attached": func() *fixture {
		f := mappedSite(www)
		f.has("sslCertificates/old", `{'subjectAlternativeNames': ['%s']}`, www)
		f.Resources[ref(proxy)]["sslCertificates"] = []any{"old"}
		f.written(proxy, 12)
		f.write(Merge, proxy, `{'sslCertificates': null}`, f.wait(18))
		return f
	},
	"take over a name whose certificate was just issued": func() *fixture {
		f := site().hasRecords(record(www, "A", theirIP))
		f.issued("sslCertificates/old", www, 25)
		f.repoint(www, theirIP, oldIP, f.wait(5))
		return f
	},
	"point a name at a rule that was just made": func() *fixture {
		f := twoAddresses(record(www, "A", oldIP))
		f.created("forwardingRules/next", 2)
		f.repoint(www, oldIP, newIP, f.wait(3))
		return f
	},
	"retire an address that a name has just left": func() *fixture {
		f := twoAddresses(record(www, "A", newIP))
		f.replaced(record(www, "A", oldIP), 60, 20)
		f.remove("forwardingRules/https", f.wait(40))
		return f
	},
	"retire an address that an old alias leads to": func() *fixture {
		f := twoAddresses(record(www, "A", newIP), record("lb.example.com", "A", oldIP))
		f.replaced(record(www, "CNAME", "lb.example.com."), 60, 20)
		f.remove("forwardingRules/https", f.wait(40))
		return f
	},
	"move a name whose TTL was lowered": func() *fixture {
		f := twoAddresses(record(www, "A", oldIP))
		f.replaced(record(www, "A", oldIP), 24*60, 60)
		f.remove("forwardingRules/https", f.wait(10, f.repoint(www, oldIP, newIP)), f.wait(23*60))
		return f
	},
}

func TestPlansWaitForWhatIsLeftOfEarlierDelays(t *testing.T) { wantTight(t, restOfPlans) }

func TestWhatTheRecordDoesNotShowToBeRecentIsSettled(t *testing.T) {
	for name, build := range restOfPlans {
		for why, readAt := range map[string]time.Time{"with no record": {}, "a day later": build().Now.AddDate(0, 0, 1)} {
			f := build()
			for i := range f.Steps {
				if len(f.Steps[i].After) == 0 {
					f.Steps[i].Duration = 0
				}
			}
			f.Past.ReadAt = readAt
			if got, err := verdict(t, &f.Input); got != holds {
				t.Errorf("%s, %s: %v", name, why, err)
			}
		}
	}
}

const atWeights = `{'defaultRouteAction': {'weightedBackendServices': [{'backendService': 'web', 'weight': 100}, {'backendService': 'next'}]}}`

func TestNoWaitIsNeeded(t *testing.T) {
	standby := func(urlMap string) *fixture {
		f := site()
		f.has("backendServices/next", "%s", serviceOf("green"))
		f.has("urlMaps/main", "%s", urlMap)
		return f
	}
	retire := func(f *fixture) *fixture {
		f.remove("backendServices/next", f.write(Replace, "urlMaps/main", `{'defaultService': 'web'}`))
		return f
	}
	for name, build := range map[string]func() *fixture{
		"to roll back to a backend at weight 0": func() *fixture {
			f := standby(atWeights)
			f.written("urlMaps/main", 0)
			f.write(Replace, "urlMaps/main", `{'defaultService': 'next'}`)
			return f
		},
		"to delete a backend at weight 0":         func() *fixture { return retire(standby(atWeights)) },
		"to delete a backend that only warmed up": func() *fixture { return retire(standby(warming("next"))) },
		"to delete what is newer than the last write": func() *fixture {
			f := standby(`{'defaultService': 'web'}`)
			f.written("urlMaps/main", 2)
			f.created("backendServices/next", 1)
			f.remove("backendServices/next")
			return f
		},
		"to change a proxy whose only certificate was just renewed": func() *fixture {
			f := twoAddresses(record(www, "A", oldIP))
			f.issued("sslCertificates/old", www, 0)
			f.write(Merge, proxy, `{'quicOverride': 'ENABLE'}`)
			f.repoint(www, oldIP, newIP)
			return f
		},
		"to take back a certificate that was just attached": func() *fixture {
			f := site()
			f.has("sslCertificates/old", `{'subjectAlternativeNames': ['%s']}`, www)
			f.has("sslCertificates/new", `{'subjectAlternativeNames': ['%s']}`, www)
			f.created("sslCertificates/new", 2)
			f.has(proxy, `{'urlMap': 'main', 'sslCertificates': ['old', 'new']}`)
			f.written(proxy, 1)
			f.editList(proxy, detach("new"))
			return f
		},
		"for an old answer that leads nowhere already": func() *fixture {
			f := twoAddresses(record(www, "A", newIP))
			f.replaced(record(www, "A", theirIP), 60, 1)
			f.replaced(record(www, "CNAME", "gone.example.com."), 60, 2)
			f.remove("forwardingRules/https")
			return f
		},
		"once an earlier run has seen outside DNS move": func() *fixture {
			f := twoAddresses()
			delete(f.Resources, exampleZone)
			f.Resources[ref("forwardingRules/https")]["labels"] = map[string]any{movedLabel: "x"}
			f.written("forwardingRules/https", 60)
			f.remove("forwardingRules/https", f.step(Step{Op: AwaitMoved, Names: []string{www}, Addresses: []netip.Addr{netip.MustParseAddr(oldIP)}}, nil))
			return f
		},
	} {
		if got, err := verdict(t, &build().Input); got != holds {
			t.Errorf("%s: %v", name, err)
		}
	}
}
