package gcpsim

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/safelb/safelb/refs"
)

// paging is how one list method cuts its pages.
type paging struct {
	parameter      string
	standard, most int
	refusesMore    bool
}

var (
	computePaging = paging{"maxResults", 500, 500, true}
	managerPaging = paging{"pageSize", 50, 1000, false}
	dnsPaging     = paging{"maxResults", 500, 1000, true}
)

func byName(r *resource) string {
	return r.ref.Region + "\x00" + r.ref.Zone + "\x00" + r.ref.Parent + "\x00" + r.ref.Name
}

func newestFirst(r *resource) string { return fmt.Sprintf("%019d", 1<<62-r.serial) }

// page returns the items that c asks for, out of items in order of name, and the token
// of the next page, or nil. A token holds the last item's place in the order, so pages
// are not a snapshot and survive the writes between them.
func (s *Server) page(c *call, items []*resource, p paging) (page []*resource, next any, err *apiError) {
	size, err := s.pageLength(c, p)
	if err != nil {
		return nil, nil, err
	}
	key := byName
	switch order := c.query.Get("orderBy"); order {
	case "", "name":
	case "creationTimestamp desc", "createTime desc", "create_time desc":
		key = newestFirst
		items = slices.SortedFunc(slices.Values(items), func(a, b *resource) int { return b.serial - a.serial })
	default:
		return nil, nil, invalidField("orderBy", order, "Sorting is by name or by creation time, descending.")
	}
	if token := c.query.Get("pageToken"); token != "" {
		last, err := base64.RawURLEncoding.DecodeString(token)
		if err != nil {
			return nil, nil, invalidField("pageToken", token, "Supplied page token is invalid.")
		}
		i, _ := slices.BinarySearchFunc(items, string(last)+"\x00", func(r *resource, k string) int { return cmp.Compare(key(r), k) })
		items = items[i:]
	}
	keep, err := parseFilter(c.query.Get("filter"))
	if err != nil {
		return nil, nil, err
	}
	for _, r := range items {
		if keep != nil && !keep(s.show(r)) {
			continue
		}
		if len(page) == size {
			return page, base64.RawURLEncoding.EncodeToString([]byte(key(page[size-1]))), nil
		}
		page = append(page, r)
	}
	return page, nil, nil
}

func (s *Server) pageLength(c *call, p paging) (int, *apiError) {
	text := cmp.Or(c.query.Get(p.parameter), "0")
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || p.refusesMore && n > p.most {
		return 0, invalidField(p.parameter, text, fmt.Sprintf("Must be between 0 and %d.", p.most))
	}
	return min(cmp.Or(n, p.standard), p.most, cmp.Or(s.pageSize, p.most)), nil
}

// renderAll joins cached items into a JSON array.
func (s *Server) renderAll(items []*resource, numericEnums bool) json.RawMessage {
	parts, size := make([][]byte, len(items)), 2
	for i, r := range items {
		parts[i] = s.render(r, numericEnums)
		size += len(parts[i]) + 1
	}
	out := append(make([]byte, 0, size), '[')
	for i, part := range parts {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, part...)
	}
	return append(out, ']')
}

// splice encodes an object without scanning the fields that are JSON already, and
// leaves out those that are nil.
func splice(o object) json.RawMessage {
	out := []byte{'{'}
	for _, key := range o.keys() {
		if o[key] == nil {
			continue
		}
		raw, ok := o[key].(json.RawMessage)
		if !ok {
			raw = encode(o[key])
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(append(slices.Grow(out, len(raw)+256), encode(key)...), ':'), raw...)
	}
	return append(out, '}')
}

// listPage answers a list call, with the page under key beside the fields of envelope.
func (s *Server) listPage(c *call, items []*resource, p paging, key string, envelope object) ([]byte, *apiError) {
	page, next, err := s.page(c, items, p)
	if err != nil {
		return nil, err
	}
	envelope["nextPageToken"] = next
	if len(page) > 0 || c.service == refs.DNS {
		envelope[key] = s.renderAll(page, c.wantsNumericEnums())
	}
	return splice(envelope), nil
}
