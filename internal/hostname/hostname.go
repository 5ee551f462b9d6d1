// Package hostname compares host names, which DNS and Google's APIs spell in any case,
// with or without a final dot.
package hostname

import (
	"iter"
	"strings"
)

// Fold returns the spelling in which two names are compared: lower case, with no final dot.
func Fold(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// Parent returns a folded name without its first label, or "" if it has only one.
func Parent(name string) string {
	_, parent, _ := strings.Cut(name, ".")
	return parent
}

// Within reports whether a folded name is origin or lies beneath it. The root is "".
func Within(name, origin string) bool {
	rest, ok := strings.CutSuffix(name, origin)
	return ok && (rest == "" || origin == "" || strings.HasSuffix(rest, "."))
}

// Suffixes yields a folded name, and then each name above it.
func Suffixes(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for suffix := name; suffix != "" && yield(suffix); suffix = Parent(suffix) {
		}
	}
}

// IsMadeUp reports whether a folded name is under .invalid, where no client can ask for it. That of a warm-up route is.
func IsMadeUp(name string) bool { return strings.HasSuffix(name, ".invalid") }
