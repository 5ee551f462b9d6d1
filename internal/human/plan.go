package human

import (
	"strconv"
	"strings"
)

// PlanFooter gives the digest of a plan that has steps, and says if its summary left anything out.
func PlanFooter(steps int, digest string, isAbridged bool) string {
	var sentences []string
	if steps > 0 && digest != "" {
		sentences = append(sentences, "Digest "+digest+".")
	}
	if isAbridged {
		sentences = append(sentences, "This is a summary; --verbose shows everything.")
	}
	return strings.Join(sentences, " ")
}

// StepRemark says which steps one follows, by their indexes plus 1, and whether it has a
// hazard. It is empty or starts with a space.
func StepRemark(after []int, isHazardous bool) (remark string) {
	if len(after) > 0 {
		numbers := make([]string, len(after))
		for i, index := range after {
			numbers[i] = strconv.Itoa(index + 1)
		}
		remark = " (after " + strings.Join(numbers, ", ") + ")"
	}
	if isHazardous {
		remark += " HAZARD"
	}
	return remark
}
