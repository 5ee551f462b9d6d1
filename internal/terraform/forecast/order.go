package forecast

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/refs"
)

// Terraform orders its calls by the dependencies between blocks, each with all its instances:
//
//   - A write follows the writes to what it depends on, and the deletions there.
//   - A deletion goes before the writes and deletions of what it depends on.
//   - A replacement deletes first.
//
// With create_before_destroy, a deletion goes last instead: after its replacement, and after
// every call of what depends on it.

// A call is a write or a deletion. One with no resource stands for all the calls of a block that it follows.
type call struct {
	*resource
	deletes bool
	after   []*call
	joins   []*call // those with no resource that follow it
	outcome outcome
}

type outcome int

const (
	pending outcome = iota
	started
	done
	refused
	skipped // it follows one that was refused
)

// An order holds the calls of an apply.
type order struct {
	calls             []*call
	writes, deletions map[*resource]*call
	joins             map[join]*call
	createsFirst      map[string]bool // by block, where that is known
}

// A join is the calls of one sort that one block waits for, or makes others wait for.
type join struct {
	sort
	block string
	// module is that of both sides, where they are in one. Its other instances are no concern of theirs.
	module   string
	isShared bool
}

type sort int

const (
	itsCalls           sort = iota // but for the deletions that go last
	dependentDeletions             // likewise
	dependentCalls                 // all of them
)

func (o *order) join(j join, s sort) *call {
	if j.sort = s; o.joins[j] == nil {
		o.joins[j] = &call{}
	}
	return o.joins[j]
}

// newOrder takes the deletions of some resources to go last, besides those where the file shows it.
func newOrder(e *estate, goesLast map[*resource]bool) *order {
	o := &order{writes: map[*resource]*call{}, deletions: map[*resource]*call{}, joins: map[join]*call{}}
	o.createsFirst = blocksThatCreateFirst(e.changing, goesLast)
	graph := newDependencies(e)
	for _, r := range e.changing {
		var write, deletion *call
		if r.Action != tffile.Delete {
			write = &call{resource: r}
			o.writes[r], o.calls = write, append(o.calls, write)
		}
		if r.Action.Deletes() {
			deletion = &call{resource: r, deletes: true}
			o.deletions[r], o.calls = deletion, append(o.calls, deletion)
		}
		isLast := r.Action == tffile.CreateThenDelete || r.Action == tffile.Delete && (r.IsDeposed || o.createsFirst[r.Block])
		early, late := deletion, (*call)(nil)
		if isLast {
			early, late = nil, deletion
		}
		write.follow(early)
		late.follow(write)
		for _, own := range []join{{block: r.Block, module: r.Module, isShared: true}, {block: r.Block}} {
			o.join(own, itsCalls).follow(write, early)
			write.follow(o.join(own, dependentDeletions))
			early.follow(o.join(own, dependentDeletions))
			late.follow(o.join(own, dependentCalls))
		}
		for _, dependency := range graph.of(r) {
			write.follow(o.join(dependency, itsCalls))
			o.join(dependency, dependentDeletions).follow(early)
			o.join(dependency, dependentCalls).follow(write, deletion)
		}
	}
	return o
}

// follow does nothing for a nil call, and skips nil ones.
func (c *call) follow(earlier ...*call) {
	for _, other := range earlier {
		if c != nil && other != nil {
			if c.after = append(c.after, other); c.resource == nil {
				other.joins = append(other.joins, c)
			}
		}
	}
}

// follows reports whether Terraform starts a call only once another is done.
func (c *call) follows(other *call) bool {
	if slices.ContainsFunc(c.after, func(earlier *call) bool { return slices.Contains(other.joins, earlier) }) {
		return true
	}
	seen := map[*call]bool{c: true}
	for queue := []*call{c}; len(queue) > 0; queue = queue[1:] {
		if slices.Contains(queue[0].after, other) {
			return true
		}
		for _, earlier := range queue[0].after {
			if !seen[earlier] && len(earlier.after) > 0 {
				seen[earlier], queue = true, append(queue, earlier)
			}
		}
	}
	return false
}

// blocksThatCreateFirst says, of each block where a replacement shows it, whether it has
// create_before_destroy. Terraform passes that on to all that the block depends on.
func blocksThatCreateFirst(changing []*resource, assumed map[*resource]bool) map[string]bool {
	blocks := map[string]bool{}
	for _, r := range changing {
		if r.Action == tffile.DeleteThenCreate {
			blocks[r.Block] = false
		} else if r.Action == tffile.CreateThenDelete || assumed[r] {
			for _, block := range append([]string{r.Block}, r.DependsOn...) {
				blocks[block] = true
			}
		}
	}
	return blocks
}

// dependencies gives the blocks that a resource depends on, directly or not.
type dependencies struct {
	*estate
	moduleOf map[string]string // by block, without keys
	known    map[*resource][]join
}

func newDependencies(e *estate) dependencies {
	d := dependencies{e, map[string]string{}, map[*resource][]join{}}
	for _, r := range e.all {
		d.moduleOf[r.Block] = r.ModuleBlock()
	}
	return d
}

func (d dependencies) of(r *resource) []join {
	if found, isKnown := d.known[r]; isKnown {
		return found
	}
	d.known[r] = nil // a damaged file may hold a cycle
	blocks, direct := slices.Clone(r.DependsOn), r.Sources
	// The state has none for what is new, which is taken to depend on all that it refers to.
	if !r.Old.Exists() {
		direct = slices.Concat(direct, lists.Map(d.planned.targets(r.New), func(target refs.Ref) *resource { return d.planned.byRef[target] }))
	}
	for _, other := range lists.Distinct(direct) {
		if other != nil {
			blocks = append(append(blocks, other.Block), lists.Map(d.of(other), func(j join) string { return j.block })...)
		}
	}
	for _, block := range lists.Distinct(blocks) {
		module, isRead := d.moduleOf[block]
		if j := (join{block: block}); isRead && block != r.Block {
			if j.isShared = module == r.ModuleBlock(); j.isShared {
				j.module = r.Module
			}
			d.known[r] = append(d.known[r], j)
		}
	}
	return d.known[r]
}
