package dnszone_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/safelb/safelb/dnszone"
)

const geo = `{"geo":{"items":[{"location":"us-east1","rrdatas":["192.0.2.9"]}]}}`

// planCase has relative names throughout. The final address is NEW.
type planCase struct {
	name                             string
	live, records                    []string
	extra                            []dnszone.Record
	hosts, authorized, leaving, keep []string
	prune, owned                     bool
	want                             []string
}

func (c planCase) scenario() scenario {
	s := scenario{
		Zone:  dnszone.Zone{Name: "example", DNSName: origin, Prune: c.prune, Records: c.extra},
		Live:  zoneWith(c.live...),
		Owned: c.owned,
		Site:  dnszone.Site{IPv4: []string{newIP}, Ours: ourAddresses},
	}
	for _, line := range c.records {
		listed := set(line)
		s.Zone.Records = append(s.Zone.Records, dnszone.Record{Name: listed.Name, Type: listed.Type, Data: listed.Data})
	}
	for _, name := range c.authorized {
		s.Site.Hosts, s.Site.Challenges = append(s.Site.Hosts, domain(name)), append(s.Site.Challenges, challenge(name))
	}
	for _, name := range c.hosts {
		s.Site.Hosts = append(s.Site.Hosts, domain(name))
	}
	for _, name := range c.keep {
		s.Site.Keep = append(s.Site.Keep, domain(name))
	}
	for _, name := range c.leaving {
		s.Site.Leaving = append(s.Site.Leaving, dnszone.Leaving{Domain: domain(name), Addresses: true, Challenges: []dnszone.Challenge{challenge(name)}})
	}
	return s
}

func runPlanCases(t *testing.T, cases []planCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := c.scenario()
			changes, err := s.plan(s.Live)
			if diff := cmp.Diff(c.want, describe(changes)); diff != "" || err != nil {
				t.Fatalf("error %v, plan (-want +got):\n%s", err, diff)
			}
			m := newModel(s.Live)
			for _, change := range changes {
				if err := m.apply(change); err != nil || change.Reason == "" {
					t.Fatalf("change with reason %q: %v", change.Reason, err)
				}
			}
			if second, err := s.plan(m.sets()); len(second) > 0 || err != nil {
				t.Errorf("second plan: %q, %v", describe(second), err)
			}
		})
	}
}

func of(lines ...string) []string { return lines }

func TestPlanListed(t *testing.T) {
	runPlanCases(t, []planCase{
		{
			name: "spellings are not changes",
			live: of("www AAAA 2001:db8::9", "www 60 A 192.0.2.1,192.0.2.2", `@ TXT "v=spf1 -all"`, "@ MX 10 mail.example.com."),
			extra: []dnszone.Record{
				{Name: "WWW", Type: "aaaa", TTL: 300, Data: of("2001:0DB8:0:0:0:0:0:0009")},
				{Name: "www.example.com", Type: "A", Data: of("192.0.2.2", "192.0.2.1", "192.0.2.2")},
				{Name: "@", Type: "TXT", Data: of("v=spf1 -all")},
				{Name: "example.com.", Type: "MX", Data: of("10  MAIL")},
			},
		},
		{
			name: "a CNAME gives way in the same change", live: of("app 30 CNAME lb.example.net."), records: of("app A 192.0.2.1"), owned: true,
			want: of("listed app: -app 30 CNAME lb.example.net. +app A 192.0.2.1"),
		},
		{
			name: "a CNAME displaces all, under a hazard in a foreign zone", live: of("app A FOREIGN", `app TXT "x"`), records: of("app CNAME lb.example.net."),
			want: of(`listed app: -app A FOREIGN -app TXT "x" +app CNAME lb.example.net. loses 2`),
		},
		{
			name: "an added value loses nothing", live: of("a 60 A 192.0.2.1"), records: of("a A 192.0.2.1,192.0.2.2"),
			want: of("listed a: -a 60 A 192.0.2.1 +a 60 A 192.0.2.1, 192.0.2.2"),
		},
		{
			name: "a TTL alone keeps the data or policy", live: of("a A FOREIGN", "b A "+geo),
			extra: []dnszone.Record{{Name: "a", Type: "A", TTL: dnszone.ZeroTTL}, {Name: "b", Type: "A", TTL: 60}},
			want:  of("listed a: -a A FOREIGN +a 0 A FOREIGN", "listed b: -b A (us-east1: 192.0.2.9) +b 60 A (us-east1: 192.0.2.9)"),
		},
		{
			name: "empty data removes", live: of("a A FOREIGN"),
			extra: []dnszone.Record{{Name: "a", Type: "A", Data: []string{}}, {Name: "b", Type: "A", Data: []string{}}},
			want:  of("listed a: -a A FOREIGN loses 1"),
		},
		{
			name: "giving up a routing policy always needs consent", live: of("a A " + geo), records: of("a A 192.0.2.9"), owned: true,
			want: of("listed a: -a A (us-east1: 192.0.2.9) +a A 192.0.2.9 loses 1"),
		},
		{
			name: "a CNAME's old target is pruned after it", prune: true, owned: true, live: of("app CNAME lb.example.com.", "lb A FOREIGN"), records: of("app A FOREIGN"),
			want: of("listed app: -app CNAME lb.example.com. +app A FOREIGN", "prune lb: -lb A FOREIGN after [0] loses 1"),
		},
		{
			name: "prune spares what is derived, kept, routed or a challenge", prune: true, owned: true, hosts: of("www", "x.sub"), keep: of("kept"),
			live: of("www CNAME lb.example.com.", "lb A NEW", "kept A FOREIGN", `kept TXT "x"`, "geo A "+geo, "_acme-challenge_t.z CNAME AUTH",
				"sub NS ns.example.net.", "gone NS ns.example.net."),
			want: of("prune gone: -gone NS ns.example.net. loses 1", `prune kept: -kept TXT "x" loses 1`),
		},
	})
}

func TestPlanDerived(t *testing.T) {
	runPlanCases(t, []planCase{
		{
			name: "challenge and address are independent", authorized: of("www"),
			want: of("authorize www: +_acme-challenge.www CNAME AUTH", "point www: +www A NEW"),
		},
		{
			name: "a domain and its wildcard share a challenge", authorized: of("a", "*.a"), live: of("a A NEW", "*.a A NEW"),
			want: of("authorize a: +_acme-challenge.a CNAME AUTH"),
		},
		{
			name: "a take-over keeps the TTL and removes a stray AAAA", hosts: of("www"), owned: true, live: of("www 60 A FOREIGN", "www AAAA "+foreignV6),
			want: of("point www: -www 60 A FOREIGN -www AAAA " + foreignV6 + " +www 60 A NEW loses 2"),
		},
		{
			name: "a foreign set at a challenge name", authorized: of("a"), live: of("a A NEW", `_acme-challenge.a TXT "t"`), owned: true,
			want: of(`authorize a: -_acme-challenge.a TXT "t" +_acme-challenge.a CNAME AUTH loses 1`),
		},
		{
			name: "a move takes other sets along", hosts: of("www"), live: of("www A OLD", "alias A OLD", "mixed A OLD,FOREIGN"),
			want: of("point www: -www A OLD +www A NEW", "point alias: -alias A OLD +alias A NEW", "point mixed: -mixed A OLD, FOREIGN +mixed A FOREIGN, NEW"),
		},
		{
			name: "left alone", hosts: of("@", "www", "geo", "x.sub", "listed"), records: of("listed A FOREIGN"),
			live: of("@ A NEW", "www CNAME example.com.", "geo A "+geo, "sub NS ns.example.net.", "listed A FOREIGN"),
		},
		{
			name: "a CNAME to another host moves with it", hosts: of("@", "www"), live: of("@ A FOREIGN", "www CNAME example.com."),
			want: of("point example.com: -@ A FOREIGN +@ A NEW moves [www.example.com] loses 1"),
		},
		{
			name: "a CNAME leaves a host that is to have no address", hosts: of("a", "b"), live: of("a AAAA "+oldV6, "b CNAME a.example.com."),
			extra: []dnszone.Record{{Name: "a", Type: "A", Data: []string{}}},
			want:  of("point b: -b CNAME a.example.com. +b A NEW", "point a: -a AAAA "+oldV6+" after [0]"),
		},
		{
			name: "a CNAME stays on a leaving name whose address is listed", hosts: of("a", "b"), leaving: of("c"),
			live: of("a CNAME b.example.com.", "b CNAME c.example.com.", "c A NEW"), records: of("b CNAME c.example.com.", "c A NEW"),
		},
		{
			name: "a CNAME loop is broken", hosts: of("a", "b"), live: of("a CNAME b.example.com.", "b CNAME a.example.com."),
			want: of("point a: -a CNAME b.example.com. +a A NEW moves [b.example.com] loses 1"),
		},
		{
			name: "a record that displaces a host's CNAME waits for the address", hosts: of("www"), live: of("www 60 CNAME cdn.example.net."), records: of(`www TXT "x"`),
			want: of(`point www: -www 60 CNAME cdn.example.net. +www TXT "x" +www 60 A NEW loses 1`),
		},
		{
			name: "a TTL is lowered ahead of a take-over", hosts: of("www"), live: of("www 3600 A FOREIGN"), extra: []dnszone.Record{{Name: "www", Type: "A", TTL: 60}},
			want: of("listed www: -www 3600 A FOREIGN +www 60 A FOREIGN", "point www: -www 60 A FOREIGN +www 60 A NEW after [0] loses 1"),
		},
		{
			name: "retiring spares what has moved on", leaving: of("a", "b"),
			live: of("a A OLD", "_acme-challenge.a CNAME AUTH", "b A FOREIGN", "_acme-challenge.b CNAME other.example.net."),
			want: of("retire a: -_acme-challenge.a CNAME AUTH -a A OLD"),
		},
		{
			name: "a host stops leaning on a leaving name first", hosts: of("www"), leaving: of("@"), live: of("@ A NEW", "www CNAME example.com."),
			want: of("point www: -www CNAME example.com. +www A NEW", "retire example.com: -@ A NEW after [0]"),
		},
	})
}

func TestPlanUnderWildcards(t *testing.T) {
	runPlanCases(t, []planCase{
		{
			name: "a challenge brings the address", hosts: of("*"), authorized: of("foo"), live: of("* A NEW"), prune: true,
			want: of("authorize foo: +foo A NEW +_acme-challenge.foo CNAME AUTH"),
		},
		{
			name: "a foreign wildcard answers until the Point", authorized: of("foo"), live: of("* 60 CNAME cdn.example.net."),
			want: of("authorize foo: +foo 60 CNAME cdn.example.net. +_acme-challenge.foo CNAME AUTH", "point foo: -foo 60 CNAME cdn.example.net. +foo 60 A NEW after [0]"),
		},
		{
			name: "a listed TXT brings every type, and prune keeps them", prune: true, live: of("* A FOREIGN", "* MX 1 mx.example.net."),
			records: of("* A FOREIGN", "* MX 1 mx.example.net.", `foo TXT "x"`, `_dmarc TXT "y"`),
			want:    of(`listed _dmarc: +_dmarc TXT "y"`, `listed foo: +foo A FOREIGN +foo MX 1 mx.example.net. +foo TXT "x"`),
		},
		{
			name: "a name's own address takes neither family", live: of("* A FOREIGN", "* AAAA "+foreignV6), records: of("foo A 192.0.2.1"),
			want: of("listed foo: +foo A 192.0.2.1"),
		},
		{
			name: "a CNAME that cannot be copied is flattened", live: of("* CNAME example.com.", "@ A FOREIGN"), records: of(`foo TXT "x"`),
			want: of(`listed foo: +foo TXT "x" +foo A FOREIGN`),
		},
		{
			name: "no Point waits for another", hosts: of("a.b", "c.b"), live: of("* A FOREIGN"),
			want: of("listed a.b: +b A FOREIGN +*.b A FOREIGN +a.b A FOREIGN", "listed c.b: +c.b A FOREIGN after [0]",
				"point a.b: -a.b A FOREIGN +a.b A NEW after [0]", "point c.b: -c.b A FOREIGN +c.b A NEW after [1]"),
		},
		{
			name: "a host with a listed address does not keep the wildcard's other family", hosts: of("a"), records: of("a A NEW"),
			live: of("* A FOREIGN", "* AAAA "+foreignV6),
			want: of("listed a: +a AAAA "+foreignV6+" +a A NEW", "point a: -a AAAA "+foreignV6+" after [0]"),
		},
		{
			name: "a host gets its listed address before it loses the other family", authorized: of("a"), records: of("a A NEW"), live: of("* AAAA " + foreignV6),
			want: of("authorize a: +a AAAA "+foreignV6+" +_acme-challenge.a CNAME AUTH", "listed a: +a A NEW after [0]", "point a: -a AAAA "+foreignV6+" after [0 1]"),
		},
		{
			name: "a name that is to have no address keeps the wildcard's until an alias has left it", hosts: of("b"), live: of("* A NEW", "b CNAME x.example.com."),
			extra: []dnszone.Record{{Name: "x", Type: "A", Data: []string{}}}, records: of(`x TXT "x"`),
			want: of("point b: -b CNAME x.example.com. +b A NEW", `listed x: +x TXT "x" after [0]`),
		},
		{
			name: "a host gets its listed address before its wildcard goes", hosts: of("a"), records: of("a A NEW"), live: of("* A FOREIGN"),
			extra: []dnszone.Record{{Name: "*", Type: "A", Data: []string{}}},
			want:  of("listed a: +a A NEW", "listed *: -* A FOREIGN after [0] loses 1"),
		},
		{
			name: "a wildcard's CNAME leaves before its target is emptied", hosts: of("*.a"), live: of("* A NEW", "*.a CNAME b.example.com."),
			extra: []dnszone.Record{{Name: "*", Type: "A", Data: []string{}}},
			want:  of("point *.a: -*.a CNAME b.example.com. +*.a A NEW", "listed *: -* A NEW after [0]"),
		},
		{
			name: "a host keeps the wildcard's family until its listed address comes", authorized: of("a"), live: of("* AAAA " + foreignV6),
			records: of("a A NEW"), extra: []dnszone.Record{{Name: "a", Type: "AAAA", Data: []string{}}},
			want: of("authorize a: +a AAAA "+foreignV6+" +_acme-challenge.a CNAME AUTH", "listed a: -a AAAA "+foreignV6+" +a A NEW after [0]"),
		},
		{
			name: "a CNAME does not rest on the copy that a listed host brings", hosts: of("*", "y", "z.x"), records: of("z.x A NEW"),
			live: of("* A FOREIGN", "y CNAME x.example.com."),
			want: of("listed z.x: +x A FOREIGN +*.x A FOREIGN +z.x A FOREIGN", "point y: -y CNAME x.example.com. +y A NEW loses 1",
				"listed z.x: -z.x A FOREIGN +z.x A NEW after [0]", "point *: -*.x A FOREIGN +*.x A NEW after [0]",
				"point *: -x A FOREIGN +x A NEW after [0]", "point *: -* A FOREIGN +* A NEW after [0 3 4] loses 1"),
		},
		{
			name: "copies follow their wildcard", owned: true, live: of("* A FOREIGN", "foo A FOREIGN", `foo TXT "x"`, "byhand A FOREIGN"),
			records: of("* A 192.0.2.1", `foo TXT "x"`),
			want:    of("listed foo: -foo A FOREIGN +foo A 192.0.2.1", "listed *: -* A FOREIGN +* A 192.0.2.1 after [0]"),
		},
		{
			name: "copies go with their reason", owned: true, live: of("* A FOREIGN", "b A FOREIGN", "*.b A FOREIGN", "a.b A FOREIGN", `a.b TXT "x"`),
			extra: []dnszone.Record{{Name: "a.b", Type: "TXT", Data: []string{}}},
			want:  of(`listed a.b: -a.b A FOREIGN -a.b TXT "x" -b A FOREIGN -*.b A FOREIGN`),
		},
		{
			name: "a leaving name falls back, or keeps its address if its node is held", hosts: of("*"), leaving: of("a", "b"),
			live: of("* A NEW", "a A NEW", "_acme-challenge.a CNAME AUTH", "b A NEW", `b TXT "x"`, "_acme-challenge.b CNAME AUTH"),
			want: of("retire a: -_acme-challenge.a CNAME AUTH -a A NEW", "retire b: -_acme-challenge.b CNAME AUTH"),
		},
		{
			name: "a record that stands alone above a kept name is no copy", leaving: of("*"), keep: of("z.x"), live: of("* A NEW", "x A NEW"),
			want: of("retire *: -* A NEW"),
		},
		{
			name: "split into exact names", hosts: of("a", "b"), leaving: of("*"), live: of("* A NEW"),
			want: of("point a: +a A NEW", "point b: +b A NEW", "retire *: -* A NEW after [0 1]"),
		},
		{
			name: "a new wildcard takes over", hosts: of("*"), leaving: of("a"), live: of("a A NEW"),
			want: of("point *: +* A NEW", "retire a: -a A NEW after [0]"),
		},
	})
}

func TestPlanCopiesPlaceholders(t *testing.T) {
	site := dnszone.Site{
		Hosts: of("foo.example.com", "elsewhere.example.net"), IPv4: of("<Address of shop.ip>"),
		Challenges: []dnszone.Challenge{{Domain: "foo.example.com", Name: "<Name of a.b>", Target: "<Data of a.b>"}},
	}
	changes, err := dnszone.Plan(dnszone.Zone{Name: "example"}, zoneWith("* A FOREIGN"), true, site)
	want := of("authorize foo: +foo A FOREIGN +<Name of a.b> CNAME <Data of a.b>", "point foo: -foo A FOREIGN +foo A <Address of shop.ip> after [0]")
	if diff := cmp.Diff(want, describe(changes)); diff != "" || err != nil {
		t.Errorf("error %v, plan (-want +got):\n%s", err, diff)
	}
}

func TestPlanRefuses(t *testing.T) {
	var large []string
	for i := range 200 {
		large = append(large, fmt.Sprintf("%0600d", i))
	}
	for want, c := range map[string]planCase{
		"records[0].rrdatas: is required":   {extra: []dnszone.Record{{Name: "a", Type: "A", TTL: 60}}},
		"must hold only the CNAME":          {authorized: of("a"), records: of(`_acme-challenge.a TXT "x"`)},
		"wildcard's CNAME to cdn.example":   {live: of("* CNAME cdn.example.net."), records: of(`foo TXT "x"`)},
		"records[0]: the change to a.examp": {extra: []dnszone.Record{{Name: "a", Type: "TXT", Data: large}}},
	} {
		s := c.scenario()
		_, err := s.plan(s.Live)
		if _, ok := errors.AsType[dnszone.Problems](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	s := planCase{records: of("@ NS ns.example.net.")}.scenario()
	if _, err := s.plan(nil); err == nil || !strings.Contains(err.Error(), "once the zone exists") {
		t.Errorf("apex NS of a new zone: %v", err)
	}
	s = planCase{live: of("@ ALIAS cdn.example.net.")}.scenario()
	s.Zone.DNSSEC = dnszone.On
	if _, err := s.plan(s.Live); err == nil || !strings.Contains(err.Error(), "no ALIAS") {
		t.Errorf("signing a zone with an ALIAS: %v", err)
	}
}

func TestBatch(t *testing.T) {
	changes := make([]dnszone.Change, 1001)
	for i := range changes {
		changes[i].Add = []dnszone.RecordSet{set("a A NEW")}
	}
	if got := dnszone.Batch(changes); got != 1000 || dnszone.Batch(changes[1:]) != len(changes)-1 {
		t.Errorf("Batch = %d, want 1000", got)
	}
	half := []dnszone.RecordSet{set("a TXT " + strings.Repeat("x", 50_001))}
	if dnszone.Batch([]dnszone.Change{{Delete: half, Add: half}}) != 0 {
		t.Error("the bytes of both sides must count")
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		var settled, records planCase
		for i := range n {
			name := fmt.Sprintf("c%d", i)
			settled.authorized = append(settled.authorized, name)
			settled.live = append(settled.live, name+" A NEW", "_acme-challenge."+name+" CNAME AUTH")
			records.records = append(records.records, name+" MX 10 mail.example.net.")
		}
		cases := []planCase{
			{name: "unchanged", authorized: settled.authorized, live: settled.live},
			{name: "split", authorized: settled.authorized, live: of("* A OLD"), leaving: of("*")},
			{name: "retire", hosts: of("*"), leaving: settled.authorized, live: settled.live, prune: true},
			{name: "listed", records: records.records, hosts: of("*"), live: of("* A OLD"), prune: true},
		}
		for _, c := range cases {
			s := c.scenario()
			b.Run(fmt.Sprintf("%s/%d", c.name, n), func(b *testing.B) {
				for b.Loop() {
					if _, err := s.plan(s.Live); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestAddressesFromAWildcardsCNAMELeaveWithTheLastRecord(t *testing.T) {
	removed := func(name string) []dnszone.Record {
		return []dnszone.Record{{Name: name, Type: "TXT", Data: []string{}}}
	}
	wildcard := func(more ...string) []string { return append(of("* CNAME lb.example.com.", "lb A FOREIGN"), more...) }
	runPlanCases(t, []planCase{
		{
			name: "copied", owned: true, live: wildcard("foo A FOREIGN", `foo TXT "x"`), extra: removed("foo"),
			want: of(`listed foo: -foo A FOREIGN -foo TXT "x"`),
		},
		{
			name: "with the copy beneath", owned: true, live: wildcard("foo A FOREIGN", "*.foo CNAME lb.example.com.", `foo TXT "x"`), extra: removed("foo"),
			want: of(`listed foo: -foo A FOREIGN -foo TXT "x" -*.foo CNAME lb.example.com.`),
		},
		{
			name: "another record stays", owned: true, live: wildcard("foo A FOREIGN", `foo TXT "x"`, "foo MX 1 mx.example.net."), extra: removed("foo"),
			want: of(`listed foo: -foo TXT "x"`),
		},
		{
			name: "its own address", owned: true, live: wildcard("foo A 192.0.2.77", `foo TXT "x"`), extra: removed("foo"),
			want: of(`listed foo: -foo TXT "x"`),
		},
		{
			name: "the target itself", owned: true, live: wildcard(`lb TXT "x"`), extra: removed("lb"),
			want: of(`listed lb: -lb TXT "x"`),
		},
	})
}

// Until the last record at or beneath a name has gone, the wildcard does not answer for it.
func TestAListedRemovalComesAfterAllThatHidesTheWildcard(t *testing.T) {
	without := func(names ...string) (records []dnszone.Record) {
		for _, name := range names {
			records = append(records, dnszone.Record{Name: name, Type: "A", Data: []string{}})
		}
		return records
	}
	runPlanCases(t, []planCase{
		{
			name: "a challenge", live: of("* A NEW", "www A OLD", "_acme-challenge.www CNAME AUTH"), hosts: of("*"), leaving: of("www"), extra: without("www"),
			want: of("retire www: -_acme-challenge.www CNAME AUTH", "listed www: -www A OLD after [0]"),
		},
		{
			name: "a record that is pruned", live: of("* A NEW", "www A OLD", `_s.www TXT "x"`), hosts: of("*"), prune: true, extra: without("www"),
			want: of(`prune _s.www: -_s.www TXT "x" loses 1`, "listed www: -www A OLD after [0]"),
		},
		{
			name: "a host that has no address of its own", live: of("* A NEW", "www A OLD", `_s.www TXT "x"`), hosts: of("*", "www"), prune: true, extra: without("www"),
			want: of(`prune _s.www: -_s.www TXT "x" loses 1`, "listed www: -www A OLD after [0]"),
		},
		{
			name: "another listed removal", live: of("* A NEW", "www A OLD", "x.www A OLD"), hosts: of("*"), extra: without("www", "x.www"),
			want: of("listed *.www: +*.www A NEW", "listed x.www: -x.www A OLD after [0]", "listed www: -www A OLD -*.www A NEW after [0 1]"),
		},
		{
			name: "deep siblings", live: of("* A NEW", "a.x A OLD", "b.x A OLD"), hosts: of("*"), extra: without("a.x", "b.x"),
			want: of("listed *.x: +*.x A NEW", "listed a.x: -a.x A OLD after [0]", "listed b.x: -b.x A OLD -*.x A NEW after [0 1]"),
		},
		{
			name: "the rest of that run", live: of("* A NEW", "*.x A NEW", "b.x A OLD"), hosts: of("*"), extra: without("a.x", "b.x"),
			want: of("listed b.x: -b.x A OLD -*.x A NEW"),
		},
		{
			name: "a deep name whose sibling stays", live: of("* A NEW", "a.x A OLD", "b.x A NEW"), hosts: of("*"), extra: without("a.x"),
			want: of("listed a.x: -a.x A OLD"),
		},
		{
			name: "an address that leaves", live: of("* CNAME cdn.example.net.", "www A OLD", "www AAAA 2001:db8::1"), leaving: of("www"), extra: without("www"),
			want: of("listed www: -www A OLD", "retire www: -www AAAA 2001:db8::1 after [0]"),
		},
		{
			name: "a record that stays", live: of("* A NEW", "www A OLD", `_s.www TXT "x"`), hosts: of("*"), extra: without("www"),
			want: of("listed www: -www A OLD"),
		},
	})
}
