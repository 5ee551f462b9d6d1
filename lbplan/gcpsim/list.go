package gcpsim

import (
	"bytes"
	"cmp"
	"encoding/base64"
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

// pieces is JSON that is not joined yet, so that a long list is copied only once.
type pieces [][]byte

var comma = []byte(",")

// renderAll makes a JSON array of cached items.
func (s *Server) renderAll(items []*resource, numericEnums bool) pieces {
	out := append(make(pieces, 0, 2*len(items)+2), []byte("["))
	for i, r := range items {
		if i > 0 {
			out = append(out, comma)
		}
		out = append(out, s.render(r, numericEnums))
	}
	return append(out, []byte("]"))
}

// piecesOf encodes an object without scanning the fields that are pieces already, and
// leaves out those that are nil.
func piecesOf(o object) pieces {
	out := pieces{[]byte("{")}
	for _, key := range o.keys() {
		if o[key] == nil {
			continue
		}
		value, ok := o[key].(pieces)
		if !ok {
			value = pieces{encode(o[key])}
		}
		if len(out) > 1 {
			out = append(out, comma)
		}
		out = append(append(out, append(encode(key), ':')), value...)
	}
	return append(out, []byte("}"))
}

func splice(o object) []byte { return bytes.Join(piecesOf(o), nil) }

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
