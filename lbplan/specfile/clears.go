package specfile

import "strings"

// clears holds the paths of Spec.Clear that lead to or through the value being written.
type clears []clearing

type clearing struct {
	rest    string // the steps that remain, each as .key or [item]
	written *bool
}

// take reports whether the value itself is to be cleared, and counts that as written.
func (c clears) take() bool {
	taken := false
	for _, path := range c {
		if path.rest == "" {
			*path.written, taken = true, true
		}
	}
	return taken
}

// byStep groups the paths by their next step.
func (c clears) byStep() map[string]clears {
	return c.group(func(rest string) (string, string) {
		end := strings.IndexAny(rest[1:], ".[") + 1
		if rest[0] == '[' {
			end = strings.IndexByte(rest, ']') + 1
		}
		if end == 0 {
			return rest, ""
		}
		return rest[:end], rest[end:]
	})
}

// byKey groups the paths by the key of a dictionary, which may itself hold dots.
func (c clears) byKey() map[string]clears {
	return c.group(func(rest string) (string, string) {
		if key, ok := strings.CutPrefix(rest, "."); ok {
			return key, ""
		}
		return "", rest
	})
}

func (c clears) group(cut func(rest string) (step, after string)) map[string]clears {
	if len(c) == 0 {
		return nil
	}
	groups := map[string]clears{}
	for _, path := range c {
		if path.rest != "" {
			step, after := cut(path.rest)
			groups[step] = append(groups[step], clearing{after, path.written})
		}
	}
	return groups
}
