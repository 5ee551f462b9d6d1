package dnszone_test

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/safelb/safelb/dnszone"
)

const origin = "example.com"

func absolute(name string) string {
	if name == "@" {
		return origin + "."
	}
	return name + "." + origin + "."
}

func domain(name string) string { return strings.TrimSuffix(absolute(name), ".") }

// set reads "NAME [TTL] TYPE VALUE,VALUE", with a relative name.
func set(line string) dnszone.RecordSet {
	name, rest, _ := strings.Cut(line, " ")
	s := dnszone.RecordSet{Name: absolute(name), TTL: 300}
	if _, err := fmt.Sscanf(rest, "%d ", &s.TTL); err == nil {
		_, rest, _ = strings.Cut(rest, " ")
	}
	s.Type, rest, _ = strings.Cut(rest, " ")
	rest = strings.NewReplacer("AUTH", authorization, "OLD", oldIP, "NEW", newIP, "FOREIGN", foreignIP).Replace(rest)
	if strings.HasPrefix(rest, "{") {
		s.RoutingPolicy = []byte(rest)
	} else {
		s.Data = strings.Split(rest, ",")
	}
	return s
}

// zoneWith returns the sets of a zone that has its apex NS and SOA.
func zoneWith(lines ...string) []dnszone.RecordSet {
	sets := []dnszone.RecordSet{
		set("@ 21600 NS ns1.example.net."),
		set("@ 21600 SOA ns1.example.net. admin.example.net. 1 21600 3600 259200 120"),
	}
	for _, line := range lines {
		sets = append(sets, set(line))
	}
	return sets
}

// model is a zone with the API's rules, written apart from the package's own.
type model map[[2]string]dnszone.RecordSet

func newModel(sets []dnszone.RecordSet) model {
	m := model{}
	for _, s := range sets {
		m[[2]string{s.Name, s.Type}] = s
	}
	return m
}

func (m model) sets() []dnszone.RecordSet {
	return slices.SortedFunc(maps.Values(m), func(a, b dnszone.RecordSet) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type))
	})
}

// apply makes the changes as one request.
func (m model) apply(changes ...dnszone.Change) error {
	for _, c := range changes {
		if len(c.Delete)+len(c.Add) == 0 {
			return fmt.Errorf("empty change for %s", c.Domain)
		}
		for _, s := range c.Delete {
			key := [2]string{s.Name, s.Type}
			if !reflect.DeepEqual(m[key], s) {
				return fmt.Errorf("deleting %v, but the zone has %v", s, m[key])
			}
			delete(m, key)
		}
	}
	for _, c := range changes {
		for _, s := range c.Add {
			key := [2]string{s.Name, s.Type}
			if _, exists := m[key]; exists || len(s.Data)+len(s.RoutingPolicy) == 0 {
				return fmt.Errorf("adding %v, which exists or is empty", s)
			}
			m[key] = s
		}
	}
	return m.check()
}

func (m model) check() error {
	for key := range m {
		if _, alias := m[[2]string{key[0], "CNAME"}]; alias && key[1] != "CNAME" {
			return fmt.Errorf("%s has CNAME and %s", key[0], key[1])
		}
	}
	for _, typ := range []string{"NS", "SOA"} {
		if _, ok := m[[2]string{absolute("@"), typ}]; !ok {
			return fmt.Errorf("the apex has no %s", typ)
		}
	}
	return nil
}

func (m model) exists(name string) bool {
	for key := range m {
		if key[0] == name || strings.HasSuffix(key[0], "."+name) {
			return true
		}
	}
	return false
}

// owner returns the name whose records answer for name.
func (m model) owner(name string) string {
	if m.exists(name) {
		return name
	}
	for !m.exists(name) {
		_, name, _ = strings.Cut(name, ".")
	}
	return "*." + name
}

// lookup returns the addresses of name, or the outside name that it leads to.
func (m model) lookup(name string) []string {
	for range 10 {
		if !strings.HasSuffix(name, absolute("@")) {
			return []string{name}
		}
		name = m.owner(name)
		alias, ok := m[[2]string{name, "CNAME"}]
		if !ok {
			return slices.Concat(m[[2]string{name, "A"}].Data, m[[2]string{name, "AAAA"}].Data)
		}
		name = alias.Data[0]
	}
	return nil
}

// describe prints changes compactly, with relative names.
func describe(changes []dnszone.Change) []string {
	names := strings.NewReplacer("."+origin+". ", " ", origin+". ", "@ ", authorization, "AUTH",
		oldIP, "OLD", newIP, "NEW", foreignIP, "FOREIGN")
	short := func(s dnszone.RecordSet) string { return strings.Replace(names.Replace(s.String()), " 300 ", " ", 1) }
	var lines []string
	for _, c := range changes {
		line := c.Role.String() + " " + strings.TrimSuffix(c.Domain, "."+origin) + ":"
		for _, s := range c.Delete {
			line += " -" + short(s)
		}
		for _, s := range c.Add {
			line += " +" + short(s)
		}
		if len(c.After) > 0 {
			line += fmt.Sprint(" after ", c.After)
		}
		if len(c.Aliases) > 0 {
			line += fmt.Sprint(" moves ", c.Aliases)
		}
		if len(c.Lost) > 0 {
			line += fmt.Sprint(" loses ", len(c.Lost))
		}
		lines = append(lines, line)
	}
	return lines
}
