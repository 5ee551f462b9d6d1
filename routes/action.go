package routes

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
)

// An action is what a rule or a default does with the requests that it wins.
type action struct {
	at           field
	items        string // the name of the list that its entries come from; empty for a default
	rule         string
	matcher      string
	targets      []Target
	redirectCode int
	policies     []Policy

	scheme, host string // replace the request's, unless empty
	stripQuery   bool
}

const (
	pathItems  = "paths"
	matchItems = "matchRules"
)

// field returns where the entry is written.
func (e *entry) field() field {
	if e.action.items == "" {
		return field(e.action.rule)
	}
	return e.action.at.item(e.action.items, e.item)
}

func (e *entry) result(r *parsedRequest) Result {
	a := e.action
	return Result{
		Rule:         a.rule,
		Matcher:      a.matcher,
		Targets:      slices.Clone(a.targets),
		RedirectCode: a.redirectCode,
		URL:          e.url(r),
		Policies:     slices.Clone(a.policies),
	}
}

func (e *entry) url(r *parsedRequest) string {
	a, query := e.action, r.query
	if a.stripQuery {
		query = ""
	}
	return cmp.Or(a.scheme, r.scheme) + "://" + cmp.Or(a.host, r.host) + e.editPath(r.path) + query
}

type editKind uint8

const (
	replacePrefix editKind = iota
	replacePath
	expandTemplate
	replaceRegex
)

// A pathEdit is the change that a redirect or a rewrite makes to the path.
// Its zero value changes nothing.
type pathEdit struct {
	kind    editKind
	length  int // of the prefix to replace
	text    string
	pieces  []piece
	pattern *predicate // what replaceRegex looks for
}

func (e *entry) editPath(path string) string {
	switch edit := &e.edit; edit.kind {
	case replacePath:
		return edit.text
	case expandTemplate:
		return e.path.template.rewrite(path, edit.pieces)
	case replaceRegex:
		return edit.pattern.regex.replace(path, edit.text)
	default:
		return edit.text + path[edit.length:]
	}
}

const defaultRedirectCode = "MOVED_PERMANENTLY_DEFAULT"

var redirectCodes = map[string]int{
	defaultRedirectCode:  http.StatusMovedPermanently,
	"FOUND":              http.StatusFound,
	"SEE_OTHER":          http.StatusSeeOther,
	"TEMPORARY_REDIRECT": http.StatusTemporaryRedirect,
	"PERMANENT_REDIRECT": http.StatusPermanentRedirect,
}

func ruleWithPriority(at field, priority int32) string {
	return string(at) + " (priority " + strconv.Itoa(int(priority)) + ")"
}
