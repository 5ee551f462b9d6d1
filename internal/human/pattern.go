package human

import (
	"fmt"
	"strings"
)

// Pattern returns a sentence without the words that look like names or numbers.
// Sentences that say the same of different things have the same pattern.
func Pattern(sentence string) string {
	var pattern strings.Builder
	for word := range strings.FieldsSeq(sentence) {
		if !strings.ContainsAny(strings.TrimRight(word, "."), `0123456789./-_"`) {
			pattern.WriteString(word + " ")
		}
	}
	return pattern.String()
}

// MoreLikeIt returns the end of a line that stands for n others too.
func MoreLikeIt(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more like it)", n)
}
