package routes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// traps warns of rules that are valid but seldom do what their author meant.
func (c *checker) traps(m *matcher, ids identities, b *budget) {
	written := map[predicateKey]bool{}
	for _, e := range m.entries {
		written[e.path.key()] = true
	}
	for _, e := range m.entries {
		switch e.action.items {
		case pathItems:
			c.loneSlash(e, written)
			c.missingBarePath(m, e, written, ids)
		case matchItems:
			c.matchRuleTraps(e)
		}
		c.redirectLoop(m, e, b)
	}
}

// loneSlash warns of a path "/" that was probably meant as "/*".
func (c *checker) loneSlash(e *entry, written map[predicateKey]bool) {
	isRoot := e.path.kind == isExactly && e.path.text == "/"
	if isRoot && !written[predicateKey{kind: hasPrefix, text: "/"}] {
		c.warnf(CodeLoneSlash, e.field(), "write /* if every path is meant", `path "/" matches only the root`)
	}
}

// missingBarePath warns if /a/* goes to a backend service and no rule names /a, which
// then goes elsewhere. An application often answers at its bare path. A folder in a
// bucket has no such page, and a redirect of all that is below a path needs none.
func (c *checker) missingBarePath(m *matcher, e *entry, written map[predicateKey]bool, ids identities) {
	bare := strings.TrimSuffix(e.path.text, "/")
	if e.path.kind != hasPrefix || bare == "" || written[predicateKey{kind: isExactly, text: bare}] {
		return
	}
	winner := m.match(&parsedRequest{path: bare}).action
	missesService := slices.ContainsFunc(e.action.targets, func(t Target) bool {
		return !ids.isBucket(t.Backend) && !ids.includes(winner.targets, t.Backend)
	})
	if missesService {
		c.warnf(CodeMissingBarePath, e.field(), fmt.Sprintf("add %q to the paths", bare),
			"path %q does not match %q, which goes elsewhere, by %s", e.path.text+"*", bare, winner.rule)
	}
}

func (c *checker) matchRuleTraps(e *entry) {
	text := e.path.text
	open := e.path.kind == hasPrefix && isAlphanumeric(rune(text[len(text)-1]))
	if (e.path.kind == hasPrefix || e.path.kind == isExactly) && strings.Contains(text, "*") {
		c.warnf(CodeLiteralStar, e.field(), "remove the *, or use pathTemplateMatch", "the * in %q matches only a *", text)
	} else if open {
		c.warnf(CodeOpenPrefix, e.field().dot("prefixMatch"), fmt.Sprintf("use prefixMatch %q with fullPathMatch %q", text+"/", text),
			"prefix %q also takes paths such as %q", text, text+"-old")
	}
	if open && e.edit.kind == replacePrefix && strings.HasSuffix(e.edit.text, "/") {
		c.warnf(CodeDoubleSlash, e.field().dot("prefixMatch"), "end both the prefix and its replacement with /, or neither",
			"path %q becomes %q", text+"/x", e.editPath(text+"/x"))
	}
}

// redirectLoop follows a redirect that keeps scheme and host, to see if it keeps coming back.
func (c *checker) redirectLoop(m *matcher, e *entry, b *budget) {
	if a := e.action; a.redirectCode == 0 || a.scheme != "" || a.host != "" || len(e.conditions) > 0 {
		return
	}
	const hops = 20 // where browsers give up
	start := cmp.Or(e.path.sample(), "/")
	path := start
	var contenders []*entry
	for range hops {
		if contenders = m.contenders(contenders, path, b); contenders[0] != e || b.spend(len(path)) != nil {
			return
		}
		path = parseRequest(Request{Path: e.editPath(path)}, c.typ).path
	}
	c.warnf(CodeRedirectLoop, e.field(), "redirect to a URL that another rule takes", "a request for %q is redirected to this same rule again and again", start)
}
