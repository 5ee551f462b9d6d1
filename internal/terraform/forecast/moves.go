package forecast

import (
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// moves compares each URL map that changes with the one that had its requests.
func (e *estate) moves() (moves []Move) {
	compared := map[[2]refs.Ref]bool{}
	for _, r := range e.changing {
		from, to := r.Old.Ref, r.New.Ref
		if view.IsProxy(to) {
			from, to = view.Proxy(r.Old.Content).URLMap(), view.Proxy(r.New.Content).URLMap()
		}
		before, after := e.old.byRef[from], e.planned.byRef[to]
		isOwnChange := before == after && r != after
		if to.Kind != refs.URLMaps || before == nil || after == nil || isOwnChange || compared[[2]refs.Ref{from, to}] {
			continue
		}
		compared[[2]refs.Ref{from, to}] = true
		stated, _ := view.URLMap(after.New.Content).Message()
		difference := world.DiffRoutes(before.Old.Content, after.New.Content, stated, e.routingType(to))
		if len(before.Secrets)+len(after.Secrets) > 0 {
			difference = withoutValues(difference)
		}
		if !difference.Empty() {
			moves = append(moves, Move{Address: r.Address, URLMap: to.Name, Difference: difference})
		}
	}
	return moves
}
