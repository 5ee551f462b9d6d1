package runner

import (
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/lbplan"
)

// nameServersFor returns the values of a new zone's NS set, or nil if the record is another
// or the zone is yet to be made. Alone among placeholders, that set's stands for a list.
func (r *Run) nameServersFor(record lbplan.OwnerRecord) []string {
	if record.Type != "NS" || len(record.Data) != 1 {
		return nil
	}
	zone, field, _ := placeholder.ParseField(record.Data[0])
	return body.Elements[string](r.sources[zone], field)
}
