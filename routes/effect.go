package routes

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// sameEffect reports whether it is proven that two entries do the same to every request
// of the group that matches both.
func (d *differ) sameEffect(g *hostGroup, a, b *entry) bool {
	x, y := a.action, b.action
	var only string
	if len(g.hosts) == 1 && d.finite(g) {
		only = g.hosts[0]
	}
	return x.scheme == y.scheme && x.stripQuery == y.stripQuery && cmp.Or(x.host, only) == cmp.Or(y.host, only) &&
		samePathEdit(a, b) && d.sameTreatment(x, y)
}

// sameTreatment compares all but the URL.
func (d *differ) sameTreatment(x, y *action) bool {
	if len(x.targets) == 1 && len(y.targets) == 1 && len(x.policies)+len(y.policies) == 0 {
		return d.ids[x.targets[0].Backend] == d.ids[y.targets[0].Backend]
	}
	d.budget.charge(len(x.policies))
	return x.redirectCode == y.redirectCode && d.treatment(x) == d.treatment(y)
}

// treatment returns a text that is the same for the same shares of traffic and the same policies.
func (d *differ) treatment(a *action) string {
	if text, ok := d.treatments[a]; ok {
		return text
	}
	weights := map[string]uint64{}
	for _, t := range a.targets {
		weights[d.ids[t.Backend]] += uint64(t.Weight)
	}
	var divisor uint64
	for _, weight := range weights {
		for weight != 0 {
			divisor, weight = weight, divisor%weight
		}
	}
	var text []byte
	for _, backend := range slices.Sorted(maps.Keys(weights)) {
		text = strconv.AppendUint(strconv.AppendQuote(text, backend), weights[backend]/divisor, 10)
	}
	policies := slices.Clone(a.policies)
	sortBy(policies, func(p Policy) string { return d.ids[p.Backend] })
	for _, p := range policies {
		for _, part := range [...]string{p.Name, p.Value, d.ids[p.Backend]} {
			text = append(strconv.AppendInt(append(text, ' '), int64(len(part)), 10), ':')
			text = append(text, part...)
		}
	}
	d.treatments[a] = string(text)
	return d.treatments[a]
}

func samePathEdit(a, b *entry) bool {
	if a.edit.length > b.edit.length {
		a, b = b, a
	}
	x, y := &a.edit, &b.edit
	for _, e := range [...]*entry{a, b} {
		if path := e.path.text; e.path.kind == isExactly && e.path.isFixed(path) && a.path.matches(path) && b.path.matches(path) {
			return a.editPath(path) == b.editPath(path)
		}
	}
	switch {
	case x.kind != y.kind:
		return false
	case x.kind == expandTemplate:
		return a.path.template.regex() == b.path.template.regex() && slices.Equal(x.pieces, y.pieces)
	case x.kind == replaceRegex:
		return x.pattern.text == y.pattern.text && x.text == y.text
	default:
		// What only b replaces is known from the tests, and a must leave the same in its place.
		head, cased := b.path.head(), 0
		if b.path.ignoreCase && !a.path.ignoreCase {
			cased = len(a.path.head())
			head = a.path.head() + head[min(cased, len(head)):]
		}
		uncased := head[min(max(cased, x.length), y.length):y.length]
		return b.path.isFixed(uncased) && x.text+head[x.length:y.length] == y.text
	}
}

// isFixed reports whether a part of p's text has only one spelling in the strings that match.
func (p *predicate) isFixed(part string) bool {
	return !p.ignoreCase || !strings.ContainsFunc(part, func(r rune) bool { return 'a' <= r && r <= 'z' })
}
