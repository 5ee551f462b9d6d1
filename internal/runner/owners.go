package runner

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
)

// ownersTask says what a person must do before a wait can end, or "" if time may be enough.
func (r *Run) ownersTask(v Verdict) string {
	var tasks []string
	for _, name := range lists.Distinct(lists.Map(v.Validating, certset.Base)) {
		isUnseen := slices.ContainsFunc(v.Unseen, func(unseen string) bool { return certset.Base(unseen) == name })
		for _, planned := range r.recordsValidating(name, v.ByDNS) {
			// Nobody can have published a value that this run has only just made.
			isNew := len(appendSources(nil, planned.Name, planned.Data)) > 0
			if record, known := r.fillRecord(planned); known && (isNew || isUnseen) {
				tasks = append(tasks, taskFor(record))
			}
		}
	}
	if len(v.Validating) == 0 && len(v.Unseen) > 0 {
		return "point " + human.Some(v.Unseen) + " at the new address"
	}
	return human.Some(lists.Distinct(tasks))
}

// recordsValidating returns the owner records without which Google cannot validate a name.
func (r *Run) recordsValidating(name string, byDNS bool) (records []lbplan.OwnerRecord) {
	records = lists.Filter(r.ownerRecords[name], func(record lbplan.OwnerRecord) bool {
		return record.Type != "NS" && byDNS == (record.Type == "CNAME")
	})
	for zone := range hostname.Suffixes(name) {
		records = append(records, lists.Filter(r.ownerRecords[zone], func(record lbplan.OwnerRecord) bool { return record.Type == "NS" })...)
	}
	return records
}

func taskFor(record lbplan.OwnerRecord) string {
	if record.Type == "NS" {
		return "delegate " + record.Domain + " to " + strings.Join(record.Data, " ")
	}
	return "publish " + record.Name + " " + record.Type + " " + strings.Join(record.Data, " ")
}

func byDomain(records []lbplan.OwnerRecord) map[string][]lbplan.OwnerRecord {
	index := map[string][]lbplan.OwnerRecord{}
	for _, record := range records {
		name := certset.Base(record.Domain)
		index[name] = append(index[name], record)
	}
	return index
}

// setTask notes what an active wait needs of a person.
func (r *Run) setTask(n *node, task string) {
	if n.task = task; task == "" {
		delete(r.blocked, n)
	} else {
		r.blocked[n] = true
	}
}

// announceBlock says, each time that it becomes so, that only people can move the run on.
func (r *Run) announceBlock() {
	if len(r.blocked) == 0 || len(r.blocked) < r.active {
		r.isBlocked = false
		return
	}
	if !r.isBlocked && r.options.OnBlocked != nil {
		var tasks []string
		for n := range r.blocked {
			tasks = append(tasks, n.task)
		}
		slices.Sort(tasks)
		r.options.OnBlocked(slices.Compact(tasks))
	}
	r.isBlocked = true
}
