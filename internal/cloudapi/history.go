package cloudapi

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

const (
	operationsKept   = time.Hour          // the least that Compute promises
	longestOperation = 5 * time.Minute    // allowed for one that began before the last page read
	longestCaching   = 7 * 24 * time.Hour // resolvers cap a TTL at this (RFC 8767)

	firstPageSize   = 100 // most often it reaches back far enough
	operationPages  = 11  // over 5,000 operations
	changePages     = 4   // over 3,000 changes, if Cloud DNS fills its pages
	historyAttempts = 3
	// historyTimeout is in real time. A plan can do without the record, so that holds none up for long.
	historyTimeout = 30 * time.Second
)

// History reads Google's record of changes to what the reads are about. What cannot be read is left out.
func (c *Client) History(ctx context.Context, reads []lbplan.Read) lbplan.History {
	reader := c.newHistoryReader()
	reader.start(ctx, reads)
	return reader.result()
}

// A historyReader reads the record beside other reads, so that it adds no round of requests.
type historyReader struct {
	client  *Client
	running sync.WaitGroup
	logs    map[refs.Ref]*changeLog
}

// changeLog is the newest part of a scope's operations, or of a zone's changes.
type changeLog struct {
	items      []body.Object
	readAt     time.Time // by Google's clock
	isRead     bool
	isCutShort bool // older items were left unread
}

func (c *Client) newHistoryReader() *historyReader {
	return &historyReader{client: c, logs: map[refs.Ref]*changeLog{}}
}

// placeOfRecord returns the operations or the zone that record the changes to what a read lists, if those matter.
func placeOfRecord(read lbplan.Read) (place refs.Ref, matters bool) {
	switch of := read.Collection; of.Kind {
	case refs.ForwardingRules: // listed in every scope, whenever there is a load balancer
		return refs.Ref{Project: of.Project, Kind: refs.Operations}, true
	case refs.Certificates: // listed in the load balancer's own scope
		return refs.Ref{Project: of.Project, Region: of.Region, Kind: refs.Operations}, true
	case refs.RecordSets:
		return of.Container(), !read.Optional
	}
	return place, false
}

// start begins to read each record that the reads call for, unless that has begun already.
func (h *historyReader) start(ctx context.Context, reads []lbplan.Read) {
	if h.client.instant { // nothing is ever on its way
		return
	}
	for _, read := range reads {
		place, matters := placeOfRecord(read)
		if !matters || h.logs[place] != nil {
			continue
		}
		log := &changeLog{}
		h.logs[place] = log
		h.running.Go(func() {
			if err := h.client.readLog(ctx, place, log); err != nil {
				h.client.log.DebugContext(ctx, "doing without the record of changes", "of", place.String(), "error", err.Error())
			}
		})
	}
}

// readLog reads pages, newest first, until they reach back far enough. If it has to
// stop before that, the pages that it has read still count.
func (c *Client) readLog(ctx context.Context, place refs.Ref, log *changeLog) error {
	key, reach, most := "items", operationsKept+longestOperation, operationPages
	if place.Kind == refs.ManagedZones {
		key, reach, most = "changes", longestCaching, changePages
	}
	r := request{method: listNewest, target: place, pageSize: firstPageSize}
	for range most {
		page, err := c.readBriefly(ctx, &r)
		log.readAt = later(log.readAt, r.answeredAt)
		switch {
		case err != nil:
			return err
		case len(missingFrom(page)) > 0 || log.readAt.IsZero():
			return lbplan.ErrIncomplete
		}
		log.items = append(log.items, body.Elements[body.Object](page, key)...)
		r.pageToken, r.pageSize = body.String(page, "nextPageToken"), 0
		log.isCutShort = r.pageToken != ""
		oldest, isInOrder := log.oldest()
		if log.isRead = isInOrder || !log.isCutShort; !log.isCutShort || isInOrder && log.readAt.Sub(oldest) >= reach {
			break
		}
	}
	return nil
}

// readBriefly is like read, but soon gives up.
func (c *Client) readBriefly(ctx context.Context, r *request) (body.Object, error) {
	bounded, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		answer, err := c.readOnce(bounded, r)
		if !IsTransient(err) || attempt == historyAttempts {
			return answer, err
		}
		if err := c.clock.Sleep(bounded, time.Duration(attempt)*time.Second); err != nil {
			return nil, err
		}
	}
}

// oldest returns when the last item began, and whether the items do run from new to old.
func (l *changeLog) oldest() (began time.Time, isInOrder bool) {
	for i, item := range l.items {
		at := timeIn(item, "insertTime", "startTime")
		if at.IsZero() || i > 0 && at.After(began.Add(time.Minute)) { // servers' clocks differ a little
			return time.Time{}, false
		}
		began = at
	}
	return began, len(l.items) > 0
}

// result waits for the reads, and puts them together.
func (h *historyReader) result() lbplan.History {
	h.running.Wait()
	var readAt time.Time
	for _, log := range h.logs {
		readAt = later(readAt, log.readAt)
	}
	if readAt.IsZero() {
		return lbplan.History{}
	}
	history := lbplan.History{
		ReadAt: readAt, Since: map[refs.Ref]time.Time{}, Writes: map[refs.Ref]time.Time{}, Zones: map[refs.Ref][]lbplan.ZoneChange{},
	}
	for place, log := range h.logs {
		switch {
		case !log.isRead:
		case place.Kind == refs.ManagedZones:
			log.addChanges(&history, place)
		default:
			log.addOperations(&history, place)
		}
	}
	return history
}

// addOperations counts a failed operation too, since it may have done a part of its work.
func (l *changeLog) addOperations(history *lbplan.History, scope refs.Ref) {
	since := history.ReadAt.Add(-operationsKept)
	if oldest, _ := l.oldest(); l.isCutShort {
		since = later(since, oldest.Add(longestOperation))
	}
	history.Since[scope] = since
	for _, operation := range l.items {
		target, err := refs.Parse(body.String(operation, "targetLink"))
		// To invalidate a CDN's cache changes nothing of the URL map, and some sites do it all day.
		if err != nil || target.Name == "" || strings.HasSuffix(body.String(operation, "operationType"), "invalidateCache") {
			continue
		}
		target.Project = scope.Project // it may be spelled as a number
		ended := timeIn(operation, "endTime")
		if operation["status"] != "DONE" || ended.IsZero() {
			ended = history.ReadAt
		}
		if history.ReadAt.Sub(ended) < operationsKept {
			addWrite(history, target, signatureOf(operation), ended)
		}
	}
}

// addWrite tells a resource's writers apart from its first signed write on.
func addWrite(history *lbplan.History, target refs.Ref, signature string, ended time.Time) {
	if signature != "" && history.Writers[target] == nil {
		if history.Writers == nil {
			history.Writers = map[refs.Ref]map[string]time.Time{}
		}
		history.Writers[target] = map[string]time.Time{}
		if unsigned, isListed := history.Writes[target]; isListed {
			history.Writers[target][""] = unsigned
		}
	}
	if bySignature := history.Writers[target]; bySignature != nil {
		bySignature[signature] = later(bySignature[signature], ended)
	}
	history.Writes[target] = later(history.Writes[target], ended)
}

func (l *changeLog) addChanges(history *lbplan.History, zone refs.Ref) {
	since := history.ReadAt.Add(-longestCaching)
	if oldest, isInOrder := l.oldest(); isInOrder && (l.isCutShort || l.hasLostItsStart()) {
		since = later(since, oldest)
	}
	history.Since[zone] = since
	sets := func(change body.Object, key string) []dnszone.RecordSet {
		return lists.Map(body.Elements[body.Object](change, key), func(o body.Object) dnszone.RecordSet { return view.RecordSet(o).Typed() })
	}
	for _, change := range l.items {
		at := timeIn(change, "startTime")
		if change["status"] != "done" || at.IsZero() {
			at = history.ReadAt
		}
		if !at.Before(since) {
			history.Zones[zone] = append(history.Zones[zone], lbplan.ZoneChange{At: at, Deleted: sets(change, "deletions"), Added: sets(change, "additions")})
		}
	}
	slices.SortStableFunc(history.Zones[zone], func(a, b lbplan.ZoneChange) int { return b.At.Compare(a.At) })
}

// hasLostItsStart reports whether a zone's first changes are missing. They are numbered
// in sequence, and Google does not say how long it keeps them.
func (l *changeLog) hasLostItsStart() bool {
	id, err := strconv.Atoi(body.String(l.items[len(l.items)-1], "id"))
	return err == nil && id > 1
}

// timeIn returns the first of the fields that holds a time, or the zero time.
func timeIn(o body.Object, fields ...string) time.Time {
	for _, field := range fields {
		if at, err := time.Parse(time.RFC3339, body.String(o, field)); err == nil {
			return at.UTC()
		}
	}
	return time.Time{}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
