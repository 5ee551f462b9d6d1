package schedule

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/graph"
	"github.com/safelb/safelb/internal/lists"
)

// refuseCycle names steps that wait for each other as a plan's text would, and gives the way out.
func refuseCycle(cycle graph.Cycle[*Step]) error {
	titles := lists.Map(cycle[1:], func(s *Step) string { return strconv.Quote(s.Action + ": " + s.Subject) })
	return fmt.Errorf("no safe order was found for this change, because these steps wait for each other: %s.\n"+
		"Make it in smaller parts: first add what is new and apply, then change or remove the rest", strings.Join(titles, ", "))
}
