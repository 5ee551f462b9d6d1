package dnszone_test

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/seeded"
)

const (
	oldIP, newIP, foreignIP = "203.0.113.1", "203.0.113.2", "198.51.100.7"
	oldV6, newV6, foreignV6 = "2001:db8::1", "2001:db8::2", "2001:db8:f::7"
	authorization           = "x.1.authorize.certificatemanager.goog."
)

var (
	ourAddresses = []netip.Addr{
		netip.MustParseAddr(oldIP), netip.MustParseAddr(newIP), netip.MustParseAddr(oldV6), netip.MustParseAddr(newV6),
	}
	hostNames = []string{"*", "a", "b", "*.a", "x.a", "y.a", "z.x.a", "@"}
	values    = map[string][]string{
		"A":     {oldIP, foreignIP, newIP},
		"AAAA":  {oldV6, foreignV6, newV6},
		"CNAME": {"cdn.example.net.", absolute("@"), absolute("b"), absolute("x.a")},
		"TXT":   {`"one"`, `"two"`},
	}
)

func challenge(host string) dnszone.Challenge {
	name := "_acme-challenge." + strings.TrimPrefix(domain(host), "*.")
	return dnszone.Challenge{Domain: domain(host), Name: name, Target: authorization}
}

type scenario struct {
	Zone  dnszone.Zone
	Live  []dnszone.RecordSet
	Owned bool
	Site  dnszone.Site
}

func (s scenario) plan(live []dnszone.RecordSet) ([]dnszone.Change, error) {
	return dnszone.Plan(s.Zone, live, s.Owned, s.Site)
}

// drawSets draws sets that can stand together.
func drawSets(t *rapid.T, most int) []dnszone.RecordSet {
	m := newModel(zoneWith())
	var sets []dnszone.RecordSet
	for range rapid.IntRange(0, most).Draw(t, "sets") {
		name := rapid.SampledFrom(append([]string{"*", "_s.a", "_s.b"}, hostNames...)).Draw(t, "name")
		typ := rapid.SampledFrom([]string{"A", "TXT", "CNAME", "AAAA"}).Draw(t, "type")
		s := set(name + " " + typ + " " + rapid.SampledFrom(values[typ]).Draw(t, "value"))
		s.TTL = rapid.SampledFrom([]int64{300, 300, 60}).Draw(t, "ttl")
		if m.apply(dnszone.Change{Add: []dnszone.RecordSet{s}}) == nil {
			sets = append(sets, s)
		}
		m = newModel(append(zoneWith(), sets...))
	}
	return sets
}

func drawScenario(t *rapid.T, live []dnszone.RecordSet) scenario {
	s := scenario{
		Zone:  dnszone.Zone{Name: "example", DNSName: origin, Prune: rapid.Bool().Draw(t, "prune")},
		Live:  live,
		Owned: rapid.Bool().Draw(t, "owned"),
		Site:  dnszone.Site{Ours: ourAddresses, IPv4: []string{rapid.SampledFrom([]string{oldIP, newIP}).Draw(t, "ip")}},
	}
	if rapid.Bool().Draw(t, "ipv6") {
		s.Site.IPv6 = []string{newV6}
	}
	for _, listed := range drawSets(t, 3) {
		r := dnszone.Record{Name: listed.Name, Type: listed.Type, TTL: int(listed.TTL), Data: listed.Data}
		switch rapid.IntRange(0, 5).Draw(t, "form") {
		case 1:
			r.TTL = 0
		case 4:
			r.Data = []string{}
		case 5:
			r.Data = nil
		}
		s.Zone.Records = append(s.Zone.Records, r)
	}
	for _, name := range hostNames {
		switch rapid.SampledFrom([]string{"", "", "", "authorized", "host", "leaving", "kept"}).Draw(t, "role of "+name) {
		case "authorized":
			s.Site.Challenges = append(s.Site.Challenges, challenge(name))
			fallthrough
		case "host":
			s.Site.Hosts = append(s.Site.Hosts, domain(name))
		case "leaving":
			s.Site.Leaving = append(s.Site.Leaving, dnszone.Leaving{Domain: domain(name), Addresses: true, Challenges: []dnszone.Challenge{challenge(name)}})
		case "kept":
			s.Site.Keep = append(s.Site.Keep, domain(name))
		}
	}
	return s
}

// Several specs in a row meet the copies and challenges that the earlier ones left.
func TestAnyLegalOrderIsSafeAndConverges(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		live := append(zoneWith(), drawSets(t, 6)...)
		for range rapid.IntRange(1, 4).Draw(t, "specs") {
			live = checkScenario(t, drawScenario(t, live))
		}
	})
}

func checkScenario(t *rapid.T, s scenario) []dnszone.RecordSet {
	input, _ := json.Marshal(s)
	changes, err := s.plan(s.Live)
	if after, _ := json.Marshal(s); string(after) != string(input) {
		t.Fatalf("Plan changed its arguments")
	}
	if err != nil {
		if !strings.Contains(err.Error(), "is required") && !strings.Contains(err.Error(), "wildcard's CNAME") {
			t.Fatalf("refused: %v", err)
		}
		return s.Live
	}
	t.Logf("LIVE %v\nSPEC %+v\nSITE %+v\nPLAN\n%s", s.Live, s.Zone, s.Site, strings.Join(describe(changes), "\n"))
	reversed := slices.Clone(s.Live)
	slices.Reverse(reversed)
	if again, _ := s.plan(reversed); !reflect.DeepEqual(again, changes) {
		t.Fatalf("with the live sets in reverse: %q", describe(again))
	}
	states := play(t, s.Live, changes)
	final := states[len(states)-1]
	checkNoGap(t, s, states)
	checkHostsArrive(t, s, final)
	if second, err := s.plan(final.sets()); len(second) > 0 || err != nil {
		t.Fatalf("second plan: %q, %v", describe(second), err)
	}
	return final.sets()
}

// play applies the changes in a drawn order and drawn batches, and returns each state.
func play(t *rapid.T, live []dnszone.RecordSet, changes []dnszone.Change) []model {
	states := []model{newModel(live)}
	done := map[int]bool{}
	for len(done) < len(changes) {
		var ready []int
		for i, c := range changes {
			if slices.ContainsFunc(c.After, func(j int) bool { return j >= i }) {
				t.Fatalf("change %d follows %v", i, c.After)
			}
			if !done[i] && !slices.ContainsFunc(c.After, func(j int) bool { return !done[j] }) {
				ready = append(ready, i)
			}
		}
		picked := rapid.SliceOfNDistinct(rapid.SampledFrom(ready), 1, min(2, len(ready)), rapid.ID).Draw(t, "batch")
		var batch []dnszone.Change
		for _, i := range picked {
			batch, done[i] = append(batch, changes[i]), true
		}
		m := newModel(states[len(states)-1].sets())
		if err := m.apply(batch...); err != nil {
			t.Fatalf("changes %v: %v", picked, err)
		}
		states = append(states, m)
	}
	return states
}

// listsAddress reports whether the spec decides, by hand, where name resolves.
func (s scenario) listsAddress(name string) bool {
	return slices.ContainsFunc(s.Zone.Records, func(r dnszone.Record) bool { return r.Name == name && r.Type != "TXT" })
}

// removesBetween reports whether the spec forbids *.a the copy that name would rest on.
func (s scenario) removesBetween(name string) bool {
	return strings.HasSuffix(name, "."+absolute("a")) && slices.ContainsFunc(s.Zone.Records, func(r dnszone.Record) bool {
		return r.Name == absolute("*.a") && r.Data != nil && len(r.Data) == 0
	})
}

// mayBridge reports whether the names under a can rest on a copy of the wildcard that goes with the last of them.
func (s scenario) mayBridge(first model) bool {
	keepsA := slices.ContainsFunc(s.Site.Keep, func(name string) bool { return strings.HasSuffix("."+name, "."+domain("a")) })
	return first.owner(absolute("other.a")) != absolute("*.a") && !s.leaves(absolute("*.a")) && !keepsA
}

func (s scenario) leaves(name string) bool {
	return slices.ContainsFunc(s.Site.Leaving, func(l dnszone.Leaving) bool { return l.Domain+"." == name })
}

func (m model) isAlias(name string) bool {
	_, ok := m[[2]string{m.owner(name), "CNAME"}]
	return ok
}

func checkNoGap(t *rapid.T, s scenario, states []model) {
	for _, probe := range append([]string{"other"}, hostNames...) {
		if name := absolute(probe); s.promises(name, states) {
			for i, m := range states {
				if len(m.lookup(name)) == 0 {
					t.Fatalf("%s is dark after request %d", name, i)
				}
			}
		}
	}
}

// promises reports whether name has to resolve throughout.
func (s scenario) promises(name string, states []model) bool {
	first, last := states[0], states[len(states)-1]
	aliased := slices.ContainsFunc(states, func(m model) bool { return m.isAlias(name) })
	wildcard := "*." + strings.SplitN(name, ".", 2)[1]
	switch owner := first.owner(name); {
	case len(first.lookup(name)) == 0 || s.removesBetween(name):
		return false
	case owner == name && wildcard != absolute("*") && last.owner(name) == absolute("*") && s.mayBridge(first):
		return !aliased && len(last.lookup(name)) > 0 // it falls to the wildcard, once all else under a has gone
	case s.listsAddress(name) && last.owner(name) == absolute("*") && wildcard == absolute("*"):
		return !aliased && len(last.lookup(name)) > 0 // it falls to the wildcard
	case s.listsAddress(name):
		return !aliased && slices.ContainsFunc(s.Zone.Records, func(r dnszone.Record) bool { return r.Name == name && r.Type != "TXT" && len(r.Data) > 0 })
	case slices.Contains(s.Site.Hosts, strings.TrimSuffix(name, ".")):
		// A listed record may send an alias anywhere.
		return !aliased || !slices.ContainsFunc(s.Zone.Records, func(r dnszone.Record) bool {
			_, displaces := first[[2]string{r.Name, "CNAME"}]
			return r.Type == "CNAME" || displaces
		})
	case aliased || owner[0] == '*' && s.leaves(owner):
		return false
	case owner == wildcard && owner == absolute("*"):
		return len(last.lookup(wildcard)) > 0
	case s.leaves(name):
		return last.owner(name) == wildcard && len(last.lookup(name)) > 0
	default:
		return len(last.lookup(name)) > 0 && (!s.Zone.Prune || owner == last.owner(name))
	}
}

func checkHostsArrive(t *rapid.T, s scenario, final model) {
	for _, host := range s.Site.Hosts {
		name := host + "."
		if s.listsAddress(name) || final.isAlias(name) && len(s.Zone.Records) > 0 {
			continue
		}
		got, want := final.lookup(name), slices.Concat(s.Site.IPv4, s.Site.IPv6)
		if !slices.Equal(got, want) && (!final.isAlias(name) || len(got) == 0 || !slices.Contains(want, got[0])) {
			t.Fatalf("%s resolves to %v, want %v", host, got, want)
		}
	}
	for _, c := range s.Site.Challenges {
		if got := final.lookup(c.Name + "."); !slices.Equal(got, []string{c.Target}) {
			t.Fatalf("%s resolves to %v", c.Name, got)
		}
	}
}
