package acceptance

import (
	"regexp"
	"strings"
	"testing"
)

// matcher reads a scenario's pattern, which may hold one negative look-ahead. Go's regexp has none.
func matcher(pattern string) func(text string) bool {
	before, rest, looksAhead := strings.Cut(pattern, "(?!")
	start := regexp.MustCompile(before)
	if !looksAhead {
		return start.MatchString
	}
	// The look-ahead ends at the first bracket that leaves it a whole expression.
	end := 0
	for ; ; end++ {
		if _, err := regexp.Compile(rest[:end]); err == nil && rest[end] == ')' {
			break
		}
	}
	upTo := regexp.MustCompile("(?:" + before + ")$")
	excluded, after := regexp.MustCompile("^(?:"+rest[:end]+")"), regexp.MustCompile("^(?:"+rest[end+1:]+")")
	return func(text string) bool {
		if !start.MatchString(text) {
			return false
		}
		for i := range len(text) + 1 {
			if upTo.MatchString(text[:i]) && !excluded.MatchString(text[i:]) && after.MatchString(text[i:]) {
				return true
			}
		}
		return false
	}
}

func TestMatcherLooksAhead(t *testing.T) {
	matches := matcher(`^POST \S* (?!.*(red|blue))\{`)
	for text, want := range map[string]bool{"POST /a {green}": true, "POST /a {blue}": false, "POST /a green": false, "GET /a {green}": false} {
		if matches(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
