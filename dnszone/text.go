package dnszone

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	maxString = 255  // bytes in one string of a TXT record
	maxText   = 1000 // characters in one TXT record as it is sent
)

// parseText returns a TXT record as quoted strings. Data that starts with a
// quote is in zone file syntax; any other is the text itself.
func parseText(data string) (string, error) {
	parts := []string{data}
	if strings.HasPrefix(strings.TrimSpace(data), `"`) {
		var err error
		if parts, err = splitText(strings.TrimSpace(data)); err != nil {
			return "", err
		}
	}
	quoted := quoteText(parts)
	if len(quoted) > maxText {
		return "", fmt.Errorf("the record is %d characters once quoted; Cloud DNS takes %d", len(quoted), maxText)
	}
	return quoted, nil
}

// textMeaning ignores where a long text is cut, since it has to be cut somewhere.
func textMeaning(data string) string {
	parts, err := splitText(data)
	if err != nil {
		return data
	}
	if whole := strings.Join(parts, ""); len(whole) > maxString {
		parts = []string{whole}
	}
	return quoteText(parts)
}

// splitText reads strings as the API does: quoted, or else ended by a space.
func splitText(data string) ([]string, error) {
	const space = " \t\r\n"
	var parts []string
	for data = strings.TrimLeft(data, space); data != ""; data = strings.TrimLeft(data, space) {
		var quoted bool
		data, quoted = strings.CutPrefix(data, `"`)
		end := space
		if quoted {
			end = `"`
		}
		part, rest, err := unescapeUntil(data, end)
		if err != nil {
			return nil, err
		}
		if quoted && rest == "" {
			return nil, errors.New("a quote is not closed")
		}
		parts, data = append(parts, part), strings.TrimPrefix(rest, `"`)
	}
	return parts, nil
}

// unescapeUntil decodes \X and \DDD up to the first unescaped byte of end.
func unescapeUntil(s, end string) (text, rest string, err error) {
	var b strings.Builder
	for s != "" && strings.IndexByte(end, s[0]) < 0 {
		c, width := s[0], 1
		switch {
		case c != '\\':
		case len(s) > 1 && (s[1] < '0' || s[1] > '9'):
			c, width = s[1], 2
		default:
			code, err := strconv.ParseUint(s[1:min(4, len(s))], 10, 8)
			if err != nil || len(s) < 4 {
				return "", "", errors.New(`a backslash takes one character, or three digits up to 255`)
			}
			c, width = byte(code), 4
		}
		b.WriteByte(c)
		s = s[width:]
	}
	return b.String(), s, nil
}

// quoteText quotes each part, and cuts those that are too long for one string.
func quoteText(parts []string) string {
	var b strings.Builder
	for _, part := range parts {
		b.WriteString(` "`)
		for i, c := range []byte(part) {
			if i > 0 && i%maxString == 0 {
				b.WriteString(`" "`)
			}
			switch {
			case c == '"' || c == '\\':
				b.Write([]byte{'\\', c})
			case c < ' ' || c > '~':
				fmt.Fprintf(&b, `\%03d`, c)
			default:
				b.WriteByte(c)
			}
		}
		b.WriteByte('"')
	}
	return strings.TrimPrefix(b.String(), " ")
}
