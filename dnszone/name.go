package dnszone

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/safelb/safelb/internal/hostname"
)

// Inside this package a name is in lower case and has no final dot. The root is "".

const (
	maxLabel = 63
	maxName  = 253
)

func join(label, name string) string {
	if name == "" {
		return label
	}
	return label + "." + name
}

// lineage yields name and then its ancestors, stopping short of origin.
func lineage(name, origin string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for n := name; len(n) > len(origin) && yield(n); {
			n = hostname.Parent(n)
		}
	}
}

func isWildcard(name string) bool { return name == "*" || strings.HasPrefix(name, "*.") }

// stem returns d for both d and *.d.
func stem(name string) string {
	if isWildcard(name) {
		return hostname.Parent(name)
	}
	return name
}

// isService reports whether name starts with a label such as _dmarc, which no host has.
func isService(name string) bool { return strings.HasPrefix(name, "_") }

func shallowFirst(a, b string) int {
	return cmp.Or(strings.Count(a, ".")-strings.Count(b, "."), strings.Compare(a, b))
}

func deepFirst(a, b string) int {
	return cmp.Or(strings.Count(b, ".")-strings.Count(a, "."), strings.Compare(a, b))
}

// parseName checks and respells a name, with or without its final dot.
func parseName(s string) (string, error) {
	switch {
	case s == "":
		return "", errors.New("the name is empty")
	case s == ".":
		return "", nil
	case len(s) > utf8.UTFMax*maxName:
		return "", fmt.Errorf("the name is longer than %d bytes", maxName)
	}
	labels := strings.Split(strings.TrimSuffix(s, "."), ".")
	for i, label := range labels {
		if i == 0 && label == "*" {
			continue
		}
		var err error
		if labels[i], err = parseLabel(label); err != nil {
			return "", fmt.Errorf("%q is not a DNS name: %w", s, err)
		}
	}
	return checkLength(strings.Join(labels, "."))
}

func parseLabel(label string) (string, error) {
	if strings.ContainsFunc(label, func(r rune) bool { return r >= utf8.RuneSelf }) {
		var err error
		if label, err = idna.Lookup.ToASCII(label); err != nil {
			return "", err
		}
	}
	label = strings.ToLower(label)
	if label == "" || len(label) > maxLabel {
		return "", fmt.Errorf("a label takes 1 to %d bytes", maxLabel)
	}
	for _, r := range label {
		// A slash is for classless reverse zones (RFC 2317).
		if (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '/' {
			return "", fmt.Errorf("it holds %q", r)
		}
	}
	return label, nil
}

func checkLength(name string) (string, error) {
	if len(name) > maxName {
		return "", fmt.Errorf("the name is longer than %d bytes", maxName)
	}
	return name, nil
}

// parseOwner reads a record's name, which is relative unless it ends in a dot or in origin.
func parseOwner(s, origin string) (string, error) {
	if s == "@" {
		return origin, nil
	}
	name, err := parseName(s)
	switch {
	case err != nil || hostname.Within(name, origin):
		return name, err
	case strings.HasSuffix(s, "."):
		return "", fmt.Errorf("%s is outside the zone %s", s, origin)
	}
	return checkLength(join(name, origin))
}

// parseTarget reads a name in record data, and returns it with its final dot.
// Targets are often in other zones, so only a single label counts as relative.
func parseTarget(s, origin string) (string, error) {
	if !strings.Contains(s, ".") {
		name, err := parseOwner(s, origin)
		return name + ".", err
	}
	name, err := parseName(s)
	return name + ".", err
}
