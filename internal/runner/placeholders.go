package runner

import (
	"fmt"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// findPlaceholders notes which resources the plan's records take values from.
func (r *Run) findPlaceholders() {
	r.sources, r.publishing = map[refs.Ref]body.Object{}, map[refs.Ref][]int{}
	for _, n := range r.nodes {
		if n.Records != nil {
			for _, source := range sourcesOf(n.Records) {
				r.sources[source] = nil
			}
		}
	}
	for i, record := range r.plan.Publish {
		for _, source := range appendSources(nil, record.Name, record.Data) {
			r.sources[source] = nil
			r.publishing[source] = append(r.publishing[source], i)
		}
	}
}

func sourcesOf(change *lbplan.RecordChange) (sources []refs.Ref) {
	for _, set := range slices.Concat(change.Delete, change.Add) {
		sources = appendSources(sources, set.Name, set.Data)
	}
	return sources
}

func appendSources(sources []refs.Ref, name string, data []string) []refs.Ref {
	for _, text := range append([]string{name}, data...) {
		if source, _, ok := placeholder.ParseField(text); ok && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources
}

// learn takes the values of a new resource, and announces the owner records that are whole with them.
func (r *Run) learn(resource refs.Ref, live body.Object) {
	r.sources[resource] = live
	for _, i := range r.publishing[resource] {
		r.announce(i)
	}
	delete(r.publishing, resource)
}

func (r *Run) announce(i int) {
	if record, known := r.fillRecord(r.plan.Publish[i]); known && r.options.OnRecord != nil {
		r.options.OnRecord(record)
	}
}

func (r *Run) knownRecords() (records []lbplan.OwnerRecord) {
	for _, record := range r.plan.Publish {
		if record, known := r.fillRecord(record); known {
			records = append(records, record)
		}
	}
	return records
}

func (r *Run) fillRecord(record lbplan.OwnerRecord) (_ lbplan.OwnerRecord, known bool) {
	var err error
	if servers := r.nameServersFor(record); servers != nil {
		record.Data = servers
	}
	record.Name, record.Data, err = r.fill(record.Name, record.Data)
	return record, err == nil
}

// nameServersFor returns the values of a new zone's NS set, or nil if the record is another
// or the zone is yet to be made. Alone among placeholders, that set's stands for a list.
func (r *Run) nameServersFor(record lbplan.OwnerRecord) []string {
	if record.Type != "NS" || len(record.Data) != 1 {
		return nil
	}
	zone, field, _ := placeholder.ParseField(record.Data[0])
	return body.Elements[string](r.sources[zone], field)
}

func (r *Run) fillChange(planned *lbplan.RecordChange) (change dnszone.Change, err error) {
	sets := slices.Concat(planned.Delete, planned.Add)
	for i, set := range sets {
		if sets[i].Name, sets[i].Data, err = r.fill(set.Name, set.Data); err != nil {
			return change, err
		}
	}
	return dnszone.Change{Delete: sets[:len(planned.Delete)], Add: sets[len(planned.Delete):]}, nil
}

// fill returns a record's name and data with values in place of placeholders.
func (r *Run) fill(name string, data []string) (string, []string, error) {
	texts := append([]string{name}, data...)
	for i, text := range texts {
		source, field, ok := placeholder.ParseField(text)
		if !ok {
			continue
		}
		if texts[i] = placeholder.Value(source, field, r.sources[source]); texts[i] == "" {
			return "", nil, fmt.Errorf("no earlier step gave %s a value for %s", source, field)
		}
	}
	return texts[0], texts[1:], nil
}
