package gcpsim

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

func snakeCase(name string) string {
	var b strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

var snakeJoint = regexp.MustCompile(`_[a-z]`)

func camelCase(name string) string {
	return snakeJoint.ReplaceAllStringFunc(name, func(joint string) string { return capitalize(joint[1:]) })
}

func capitalize(s string) string {
	first := min(1, len(s))
	return strings.ToUpper(s[:first]) + s[first:]
}

func indexed(field string, i int) string { return field + "[" + strconv.Itoa(i) + "]" }
