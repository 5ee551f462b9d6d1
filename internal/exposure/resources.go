package exposure

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// compareResources finds what cannot be undone, whoever is served.
func (c *comparison) compareResources() {
	for _, r := range c.Written {
		switch isDeleted := !c.After.Exists(r); {
		case !c.Before.Exists(r):
		case r.Kind == refs.Addresses && isDeleted:
			c.compareReleased(r)
		case r.Kind == refs.ManagedZones && isDeleted:
			c.compareDeletedZone(r)
		case r.Kind == refs.ManagedZones && view.Zone(c.Before.Raw(r)).IsSigned() && !view.Zone(c.After.Raw(r)).IsSigned():
			c.flag(hazard.New(hazard.DNSSECOff, c.Before.ZoneName(r), "The zone %s would be unsigned. Remove its DS record at the parent first, "+
				"and wait out that record's TTL, or validating resolvers will fail every name in it.", c.Before.ZoneName(r)), r)
		case !isDeleted && r.Kind.Service() == refs.Compute:
			c.compareUnknownFields(r)
		}
	}
	for _, z := range c.Records {
		for _, change := range z.Changes {
			for _, set := range lists.Filter(change.Add, func(set dnszone.RecordSet) bool { return set.Type == "DS" }) {
				c.compareDS(z, set)
			}
			c.compareOwnServers(z, change)
			for _, set := range change.Lost {
				h := hazard.New(hazard.OverwritesRecord, hostname.Fold(set.Name), "The zone %s would lose %s", z.Name, set)
				c.add(Finding{Hazard: h, Names: []string{change.Domain}, ByDNS: true, Causes: []refs.Ref{z.Ref}})
			}
		}
	}
}

// compareReleased names the records that go on pointing to an address, since whoever gets it next gets their traffic.
func (c *comparison) compareReleased(address refs.Ref) {
	ip := c.before.Address(address).IP()
	c.needAllZones(Finding{Causes: []refs.Ref{address}}, "still point to "+ip.String())
	h := hazard.New(hazard.ReleasesAddress, address.Name, "%s (%s) would be released, and cannot be had back.", address.Short(), ip)
	if !c.addDanglingRecords(&h, ip) {
		h.Message += " Take it out of any DNS outside the project first, or whoever gets it next gets those requests."
	}
	c.flag(h, address)
}

// compareEphemeral is for a deleted rule whose address was never reserved, and so goes with it.
func (c *comparison) compareEphemeral(e *entrance) {
	if !c.before.PlannedAddressOf(e.rule).IsZero() || len(c.after.byIP[e.ip]) > 0 {
		return
	}
	h := hazard.New(hazard.ReleasesAddress, e.rule.Name, "The address of %s (%s) is ephemeral, and would be released with it.", e.rule.Short(), e.ip)
	if c.addDanglingRecords(&h, e.ip) {
		c.flag(h, e.rule)
	}
}

// addDanglingRecords adds the names whose records go on holding an address to a hazard, and reports whether there are any.
func (c *comparison) addDanglingRecords(h *hazard.Hazard, ip netip.Addr) bool {
	var pointing []string
	for _, z := range c.after.dns.zones {
		for _, name := range lists.Distinct(lists.Map(z.Sets, func(set dnszone.RecordSet) string { return hostname.Fold(set.Name) })) {
			if found := z.index.Resolve(name); slices.Contains(found.Addresses, ip) && len(z.index.Path(name)) == 1 {
				pointing = append(pointing, name)
			}
		}
	}
	if len(pointing) > 0 {
		h.Loss = "records"
		h.Message += " Whoever gets it next would get the requests for " + strings.Join(lists.Distinct(pointing), ", ") + ". Change those records first."
	}
	return len(pointing) > 0
}

// compareOwnServers flags a zone whose own NS set comes to name only other servers. Many resolvers prefer it to the parent's.
func (c *comparison) compareOwnServers(z *world.ChangedZone, change dnszone.Change) {
	isOwn := func(set dnszone.RecordSet) bool { return set.Type == "NS" && hostname.Fold(set.Name) == z.Origin }
	if !slices.ContainsFunc(change.Add, isOwn) || len(z.OwnSets()) == 0 {
		return
	}
	now := world.NameServersAt(z.After(), z.Origin)
	if len(lists.OnlyIn(now, serversOf(c.Before, z.Zone))) == len(now) {
		h := hazard.New(hazard.Unproven, z.Name, "The zone %s would name none of its present name servers. Check that %s answer for it.", z.Name, strings.Join(now, ", "))
		c.add(Finding{Hazard: h, Names: []string{z.Origin}, ByDNS: true})
	}
}

// compareDS flags a new DS set for a zone of the project that is not signed.
func (c *comparison) compareDS(parent *world.ChangedZone, set dnszone.RecordSet) {
	origin := hostname.Fold(set.Name)
	children := c.After.PublicZones(world.Zones{})[origin]
	if len(children) > 0 && !slices.ContainsFunc(children, func(r refs.Ref) bool { return view.Zone(c.Before.Raw(r)).IsSigned() }) {
		child := c.Before.ZoneName(children[0])
		h := hazard.New(hazard.Outage, child, "The zone %s is not signed, so with a DS record in %s, validating resolvers would fail every name in it. "+
			"Apply dnssec: on first.", child, parent.Name)
		c.add(Finding{Hazard: h, Names: []string{origin}, ByDNS: true})
	}
}

func (c *comparison) compareDeletedZone(r refs.Ref) {
	z := c.Before.ReadZone(r)
	c.needAllZones(Finding{Causes: []refs.Ref{r}}, "still lead into "+z.Origin)
	advice := "Made again, it may get other name servers."
	if view.Zone(c.Before.Raw(r)).IsSigned() {
		advice += " It is signed: remove its DS record at the parent first."
	}
	for _, parent := range c.after.dns.zones {
		// Whoever makes a zone of that name on the same servers then answers for it.
		if !z.Private && !parent.Private && parent.Origin != z.Origin && world.NameServersAt(parent.index, z.Origin) != nil {
			advice += " The zone " + parent.Name + " still delegates " + z.Origin + ", which lets others take it over: remove that NS set first."
		}
	}
	c.flag(hazard.New(hazard.DeletesZone, z.Name, "The zone %s (%s) would be deleted with its %d record sets. %s", z.Name, z.Origin, len(z.OwnSets()), advice), r)
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// compareUnknownFields flags a replaced list or URL map that loses fields newer than the client.
func (c *comparison) compareUnknownFields(r refs.Ref) {
	k := kinds.Of(r.Kind)
	message := k.Message.ProtoReflect().Descriptor()
	kept := map[string]int{}
	for _, path := range body.Unknown(c.After.Config(r), message) {
		kept[listIndex.ReplaceAllString(path, "")]++
	}
	var gone []string
	for _, path := range body.Unknown(c.Before.Config(r), message) {
		list, _, inList := strings.Cut(path, "[")
		isReplacedWhole := inList && k.ListKeys[list] == "" || r.Kind == refs.URLMaps
		shape := listIndex.ReplaceAllString(path, "")
		if kept[shape]--; kept[shape] < 0 && isReplacedWhole {
			gone = append(gone, shape)
		}
	}
	if slices.Sort(gone); len(gone) > 0 {
		c.flag(hazard.New(hazard.UnknownFields, r.Name, "%s would lose %s, which this release of safelb cannot read or state.", r.Short(), strings.Join(slices.Compact(gone), ", ")), r)
	}
}
