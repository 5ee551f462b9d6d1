package routes

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// Matching and Diff read a template in different ways, which must agree.
func FuzzTemplate(f *testing.F) {
	f.Add("/u/{id}/f/{rest=**}", "/{rest}/{id}", "/u/1/f/a/b")
	f.Add("/{v=a/*}/*.ts", "/x{v}", "/a/b/c.ts")
	f.Add("/**/end", "/", "/a/b/end")
	f.Add("/{a", "}", "")
	f.Fuzz(func(t *testing.T, source, rewrite, path string) {
		template, err := parseTemplate(source)
		if err != nil || len(source) > maxPatternLength || !utf8.ValidString(source+" "+path) || strings.Contains(path, "\n") {
			return
		}
		if !template.match(template.sample(), nil) {
			t.Errorf("%q does not match its sample %q", source, template.sample())
		}
		matches := template.match(path, nil)
		if want := regexp.MustCompile("^" + template.regex() + "$").MatchString(path); matches != want {
			t.Fatalf("%q matches %q: %v, but its regex: %v", source, path, matches, want)
		}
		if pieces, err := template.parseRewrite(rewrite); err == nil && matches {
			if got := template.rewrite(path, pieces); !strings.Contains(rewrite, "{") && got != rewrite {
				t.Errorf("rewrite %q has no variable, but gives %q", rewrite, got)
			}
		}
	})
}
