package certificates

import (
	"cmp"
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Destroy takes the spec's names off the certificate maps that go on serving. The rest of
// its certificates go as everything else does, once nothing refers to them.
// staying is the HTTPS proxy that something else made, if one stays.
func Destroy(draft *converge.Draft, staying refs.Ref) Result {
	p := newPlanner(draft, Input{Proxy: staying})
	// The rules are gone by now, but the proxies and maps are still as they were read.
	goesOnServing := func(proxy refs.Ref) bool { return !p.World.IsOurs(proxy) || p.World.HasRules(proxy) }
	for _, certMap := range p.World.OfKind(refs.CertificateMaps) {
		if slices.ContainsFunc(p.World.UsersOf(certMap, refs.TargetHTTPSProxies), goesOnServing) {
			p.deleteOwnEntries(p.World.MapSource(certMap))
		}
	}
	p.Names, p.After = []string{}, p.World.SourceOf(staying)
	p.ServedNow = func() []string { return p.LB.ServedNames(p.Before, nil) }
	return p.finish()
}

func (p *planner) deleteOwnEntries(live world.CertificateSource) {
	// Wildcards sort first, so that no name waits for one that goes.
	for _, host := range slices.Sorted(maps.Keys(live.Entries)) {
		if entry := live.Entries[host]; p.World.IsOurs(entry) {
			p.letGo[host] = p.Delete(entry, converge.IsUnwanted).ShowSubject(cmp.Or(host, entry.Name)).Follow(p.wildcardServes(live, host)...)
		}
	}
}
