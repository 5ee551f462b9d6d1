package specfile

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// scalar reads a value from its source text, whatever type YAML would guess for it.
// So 1.10 stays 1.10 where text is wanted, and a number may stand in quotes.
func scalar[T any](want string, parse func(string) (T, error), node func(T) *yaml.Node, s schema) shape[T] {
	return shape[T]{
		decode: func(d *decoder, v value) (zero T) {
			if !d.expect(v, yaml.ScalarNode, want) {
				return zero
			}
			result, err := parse(v.node.Value)
			if err != nil {
				d.fail(v, "%v", err)
				return zero
			}
			return result
		},
		encode: func(from T, _ clears) *yaml.Node { return node(from) },
		schema: func(definitions) schema { return s },
	}
}

const wantText = "text"

var text = scalar(wantText, func(s string) (string, error) { return s, nil }, textNode,
	schema{"type": []string{"string", "number", "boolean"}})

var truths = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

var boolean = scalar("true or false",
	func(s string) (bool, error) {
		truth, ok := truths[strings.ToLower(s)]
		if !ok {
			return false, errors.New("must be true or false")
		}
		return truth, nil
	},
	func(b bool) *yaml.Node { return plainNode(strconv.FormatBool(b)) },
	schema{"type": []string{"boolean", "string"}, "pattern": "^(" + strings.Join(slices.Sorted(maps.Keys(truths)), "|") + ")$"},
)

var (
	wholeNumber   = regexp.MustCompile(`^[+-]?[0-9]+(\.0)?$`)
	decimalNumber = regexp.MustCompile(`^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$`)
	leadingZero   = regexp.MustCompile(`^[+-]?0[0-9]`)

	errLeadingZero = errors.New("a leading zero makes a number octal in some versions of YAML; remove it")
)

// integer is a whole number between two bounds.
func integer[T int | int32 | int64 | uint32 | uint64](least, most T) shape[T] {
	const want = "a whole number"
	parse := func(s string) (n T, err error) {
		switch {
		case !wholeNumber.MatchString(s):
			return 0, errors.New("must be " + want + ", in plain digits with no unit")
		case leadingZero.MatchString(s):
			return 0, errLeadingZero
		}
		if _, err := fmt.Sscanf(strings.TrimPrefix(s, "+"), "%d", &n); err != nil || n < least || n > most {
			return 0, fmt.Errorf("must be between %d and %d", least, most)
		}
		return n, nil
	}
	return scalar(want, parse, func(n T) *yaml.Node { return plainNode(fmt.Sprint(n)) },
		schema{"type": []string{"integer", "string"}, "pattern": wholeNumber.String()})
}

// decimal is a finite number that fits a float of so many bits.
func decimal(bits int) shape[float64] {
	parse := func(s string) (float64, error) {
		switch {
		case !decimalNumber.MatchString(s):
			return 0, errors.New("must be a number such as 0.5, with no unit")
		case leadingZero.MatchString(s):
			return 0, errLeadingZero
		}
		f, err := strconv.ParseFloat(s, bits)
		if err != nil {
			return 0, errors.New("is too large")
		}
		return f, nil
	}
	return scalar("a number", parse, func(f float64) *yaml.Node { return plainNode(strconv.FormatFloat(f, 'f', -1, bits)) },
		schema{"type": []string{"number", "string"}, "pattern": decimalNumber.String()})
}

// choice is one of a few words, in any case.
func choice[T ~string](words ...T) shape[T] { return choiceWith(nil, words...) }

// choiceWith is a choice in which true and false, in any spelling, stand for words.
func choiceWith[T ~string](booleans map[bool]T, words ...T) shape[T] {
	var names []string
	var offered []any
	byFolded := map[string]T{}
	for _, word := range words {
		names, offered = append(names, string(word)), append(offered, word)
		byFolded[fold(string(word))] = word
	}
	if booleans != nil {
		offered = append(offered, true, false)
		for spelling, truth := range truths {
			byFolded[spelling] = booleans[truth]
		}
	}
	parse := func(s string) (T, error) {
		if word, ok := byFolded[fold(s)]; ok {
			return word, nil
		}
		return "", errors.New("unknown value" + suggestion(nearest(s, names), names))
	}
	return scalar("one of "+strings.Join(names, ", "), parse, func(word T) *yaml.Node { return textNode(string(word)) },
		schema{"enum": offered})
}
