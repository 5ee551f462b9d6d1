package converge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

var listIndex = regexp.MustCompile(`\[\d+\]`)

// RiskUnknownFields flags a replaced list or URL map that loses fields newer than the client.
func RiskUnknownFields(s *schedule.Step, before, after body.Object) {
	r := s.Write.Resource
	k := kinds.Of(r.Kind)
	message := k.Message.ProtoReflect().Descriptor()
	kept := map[string]int{}
	for _, path := range body.Unknown(after, message) {
		kept[listIndex.ReplaceAllString(path, "")]++
	}
	var lost []string
	for _, path := range body.Unknown(before, message) {
		list, _, inList := strings.Cut(path, "[")
		isReplacedWhole := inList && k.ListKeys[list] == "" || r.Kind == refs.URLMaps
		shape := listIndex.ReplaceAllString(path, "")
		if kept[shape]--; kept[shape] < 0 && isReplacedWhole {
			lost = append(lost, shape)
		}
	}
	if slices.Sort(lost); len(lost) > 0 {
		s.Risk(hazard.New(hazard.UnknownFields, r.Name, "%s would lose %s, which this release of safelb cannot read or state.", r.Short(), strings.Join(slices.Compact(lost), ", ")))
	}
}

// RiskWeakening flags a write that removes or lowers the protection that r gives.
func (d *Draft) RiskWeakening(s *schedule.Step, r refs.Ref, before, after body.Object) {
	w := d.World
	weakens := func(format string, args ...any) { s.Risk(hazard.New(hazard.WeakensSecurity, r.Name, format, args...)) }
	for _, lost := range view.ProtectionsOnlyIn(before, after) {
		weakens("%s would lose its %s.", r.Short(), lost.Name)
	}
	switch old, next := view.Proxy(before), view.Proxy(after); r.Kind {
	case refs.SSLPolicies:
		if how := loosening(before, after, w.Live.Resources[r]); how != "" && len(w.UsersOf(r)) > 0 {
			weakens("%s would allow %s.", r.Short(), how)
		}
	case refs.TargetHTTPSProxies:
		from, to := old.SSLPolicy(), next.SSLPolicy()
		if from.IsZero() || to.IsZero() || from == to {
			break
		}
		if how := loosening(w.Before.Config(from), w.Config(to), w.Live.Resources[from]); how != "" {
			weakens("The new SSL policy of %s would allow %s.", r.Short(), how)
		}
	case refs.TargetHTTPProxies:
		// What counts is the proxy that takes traffic now, which r may be about to take over from.
		redirectsNow := w.HadRules(d.LB, d.LB.HTTP) && w.Before.URLMapOf(d.LB.HTTP).RedirectsToHTTPS()
		if redirectsNow && old.URLMap() != next.URLMap() && !w.URLMap(next.URLMap()).RedirectsToHTTPS() {
			weakens("%s would serve plain HTTP, and no longer redirect to HTTPS.", r.Short())
		}
	}
}

var profileStrength = map[string]int{"COMPATIBLE": 0, "MODERN": 1, "CUSTOM": 2, "RESTRICTED": 2, "FIPS_202205": 3}

// loosening says what one SSL policy allows that another did not, or returns "".
// live is the first as the API returned it, with the ciphers that it has on.
func loosening(before, after, live view.SSLPolicy) string {
	added := lists.OnlyIn(after.CustomCiphers(), slices.Concat(live.EnabledCiphers(), before.CustomCiphers()))
	switch isCustom := after.Profile() == "CUSTOM"; {
	case after.MinVersion() < before.MinVersion():
		return after.MinVersion() + ", where the least was " + before.MinVersion()
	case isCustom && before.Profile() != "COMPATIBLE" && len(added) > 0:
		return "the ciphers " + strings.Join(added, ", ")
	case !isCustom && profileStrength[after.Profile()] < profileStrength[before.Profile()]:
		return "the ciphers of " + after.Profile() + ", where it had " + before.Profile()
	}
	return ""
}
