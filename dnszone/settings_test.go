package dnszone_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/safelb/safelb/dnszone"
)

func decode(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	if text != "" {
		if err := json.Unmarshal([]byte(text), &object); err != nil {
			t.Fatal(err)
		}
	}
	return object
}

func TestSettings(t *testing.T) {
	const (
		public  = `{"name":"z","dnsName":"example.com.","visibility":"public","description":"d"`
		private = `{"name":"z","dnsName":"example.com.","visibility":"private","description":"d"`
		off     = `,"dnssecConfig":{"state":"off"}`
		signed  = `,"dnssecConfig":{"state":"on","nonExistence":"nsec"}`
		network = `{"networkUrl":"https://www.googleapis.com/compute/v1/projects/acme/global/networks/vpc"}`
	)
	team := map[string]string{"team": "web"}
	for _, c := range []struct {
		name, live, want, problem string
		zone                      dnszone.Zone
		clear                     []string
		sets                      int
		signs, unsigns            bool
	}{
		{name: "create states off", zone: dnszone.Zone{DNSName: "Example.com", Description: "d"}, want: public + off + "}"},
		{name: "create private", zone: dnszone.Zone{DNSName: origin, Description: "d", Visibility: dnszone.Private, DNSSEC: dnszone.Off, Networks: of("vpc", "global/networks/vpc")},
			want: private + `,"privateVisibilityConfig":{"networks":[` + network + `]}}`},
		{name: "absent is off", zone: dnszone.Zone{DNSSEC: dnszone.Off, Labels: map[string]string{}}, live: public + "}"},
		{name: "a write states off and keeps the unknown", zone: dnszone.Zone{Labels: team}, live: public + `,"new":1,"labels":{"a":"b"}}`,
			want: public + off + `,"new":1,"labels":{"a":"b","team":"web"}}`},
		{name: "omitted stays signed", zone: dnszone.Zone{Labels: team}, live: public + signed + "}", want: public + signed + `,"labels":{"team":"web"}}`},
		{name: "sign", zone: dnszone.Zone{DNSSEC: dnszone.On}, live: public + `,"dnssecConfig":{"state":"off","nonExistence":"nsec"}}`, want: public + signed + "}", signs: true},
		{name: "unsign", clear: of("dnssec"), live: public + signed + "}", want: public + `,"dnssecConfig":{"state":"off","nonExistence":"nsec"}}`, unsigns: true},
		{name: "transfer", zone: dnszone.Zone{DNSSEC: dnszone.Transfer}, sets: 5000, live: public + signed + "}", want: public + `,"dnssecConfig":{"state":"transfer","nonExistence":"nsec"}}`},
		{name: "clear a label", clear: of("labels.a"), live: private + `,"labels":{"a":"b","c":"d"}}`, want: private + `,"labels":{"c":"d"}}`},
		{name: "clear labels", clear: of("labels"), live: private + `,"labels":{"a":"b"}}`, want: private + "}"},
		{name: "same network", zone: dnszone.Zone{Networks: of("vpc")}, live: private + `,"privateVisibilityConfig":{"networks":[` + network + `]}}`},
		{name: "clear networks", clear: of("networks"), live: private + `,"privateVisibilityConfig":{"gkeClusters":[1],"networks":[` + network + `]}}`,
			want: private + `,"privateVisibilityConfig":{"gkeClusters":[1],"networks":[]}}`},
		{name: "no dnsName", problem: "dnsName: is required"},
		{name: "other dnsName", zone: dnszone.Zone{DNSName: "example.org"}, live: public + "}", problem: "dnsName: cannot change"},
		{name: "other visibility", zone: dnszone.Zone{Visibility: dnszone.Private}, live: public + "}", problem: "visibility: cannot change"},
		{name: "sign private", zone: dnszone.Zone{DNSSEC: dnszone.On}, live: private + "}", problem: "only be enabled on public"},
		{name: "public networks", zone: dnszone.Zone{Networks: of("vpc")}, live: public + "}", problem: "networks: only"},
		{name: "too large to sign", zone: dnszone.Zone{DNSSEC: dnszone.On}, live: public + "}", sets: 3001, problem: "more than 3000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.zone.Name = "z"
			live := decode(t, c.live)
			got, err := dnszone.Settings("acme", c.zone, live, c.clear, c.sets)
			if (err != nil) != (c.problem != "") || err != nil && !strings.Contains(err.Error(), c.problem) {
				t.Fatalf("error %v, want %q", err, c.problem)
			}
			if diff := cmp.Diff(dnszone.SettingsChange{Body: decode(t, c.want), Signs: c.signs, Unsigns: c.unsigns}, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if !cmp.Equal(live, decode(t, c.live)) {
				t.Error("Settings changed the live zone")
			}
		})
	}
}

func TestValidate(t *testing.T) {
	records := func(records ...dnszone.Record) dnszone.Zone {
		return dnszone.Zone{Name: "z", DNSName: origin, Records: records}
	}
	one := func(name, typ string, data ...string) dnszone.Record {
		return dnszone.Record{Name: name, Type: typ, Data: data}
	}
	private, signed := records(one("a", "NS", "ns.example.net")), records(one("@", "ALIAS", "a.example.net"), dnszone.Record{Name: "a", Type: "A", TTL: 259201})
	private.Visibility, signed.DNSSEC = dnszone.Private, dnszone.On
	for _, c := range []struct {
		zone  dnszone.Zone
		paths []string
	}{
		{records(one("*.bücher", "a", "192.0.2.1"), one("_sip._tcp", "SRV", "0 0 1 a"), one("b", "CNAME", "a"), one("b", "A", []string{}...)), nil},
		{dnszone.Zone{Name: "root", DNSName: ".", Records: []dnszone.Record{one("a.b", "A", "192.0.2.1")}}, nil},
		{dnszone.Zone{Name: "Z", DNSName: "a..b", DNSSEC: "ON", Visibility: "x", Networks: of("projects/p/global/urlMaps/m"), Labels: map[string]string{"A": ""}},
			of("name", "dnssec", "visibility", "networks[0]", "labels.A", "dnsName")},
		{records(one("", "A"), one("a.example.org.", "A"), one("a.*", "A"), one(strings.Repeat("x", 64), "A"), one(strings.Repeat("x.", 125)+"x", "A")),
			of("records[0].name", "records[1].name", "records[2].name", "records[3].name", "records[4].name")},
		{records(one("a", "AA"), dnszone.Record{Name: "a", Type: "A", TTL: -2, Data: of("192.0.2.1", "x")}), of("records[0].type", "records[1].ttl", "records[1].rrdatas[1]")},
		{records(one("a", "A"), one("A.example.com", "a"), one("a", "CNAME", "b")), of("records[1]", "records[2]")},
		{records(one("@", "CNAME", "a"), one("b", "CNAME", "x", "y"), one("*", "NS", "n"), one("c", "ALIAS", "a"), one("@", "NS", []string{}...)),
			of("records[0]", "records[1]", "records[2]", "records[3]", "records[4]")},
		{private, of("records[0]")},
		{signed, of("records[0]", "records[1]")},
	} {
		var paths []string
		problems, _ := errors.AsType[dnszone.Problems](c.zone.Validate())
		for _, p := range problems {
			paths = append(paths, p.Path)
		}
		if !cmp.Equal(paths, c.paths) {
			t.Errorf("got\n%v\nwant problems at %q", problems, c.paths)
		}
	}
}

func TestErrorsCanBeCompared(t *testing.T) {
	if err := (dnszone.Zone{Name: "example"}).Validate(); err != nil {
		t.Errorf("a valid zone gave %#v", err)
	}
	_, planErr := dnszone.Plan(dnszone.Zone{}, nil, true, dnszone.Site{})
	_, settingsErr := dnszone.Settings("acme", dnszone.Zone{}, nil, nil, 0)
	if distinct := (map[error]bool{planErr: true, settingsErr: true, dnszone.Zone{}.Validate(): true}); len(distinct) != 3 {
		t.Errorf("got %v, want three errors", distinct)
	}
}
