package dnszone

// Role says why a [Change] is made, and so what it has to wait for.
type Role int

// The roles.
const (
	Listed    Role = iota // a record of [Zone.Records]
	Authorize             // the CNAME of a [Challenge]
	Point                 // points a name at the load balancer, which must serve it by then
	Retire                // removes the records of a domain that is [Leaving]
	Prune                 // removes what nothing asks for
)

// String returns the role's name in lower case.
func (r Role) String() string {
	names := [...]string{"listed", "authorize", "point", "retire", "prune"}
	if r < 0 || int(r) >= len(names) {
		return "unknown"
	}
	return names[r]
}

// Change is one atomic edit. The changes of a plan are valid in any order that
// respects After, and any that are ready together may be sent as one.
type Change struct {
	Role Role
	// Domain is the [Site]'s domain or else the owner name, without the final dot.
	Domain string
	// Aliases holds, for a Point, the other hosts that move with it, because
	// their CNAMEs lead to Domain. The load balancer must serve them too by then.
	Aliases     []string
	Delete, Add []RecordSet
	// After holds the indexes of the earlier changes that this one must follow.
	After []int
	// Lost holds the live sets that lose a value which cannot be shown to be ours.
	Lost []RecordSet
	// Reason is one sentence.
	Reason string
}

// The API's limits on one change.
const (
	maxChangeRecords = 1000 // on each side
	maxChangeBytes   = 100_000
)

// Batch returns how many of the leading changes fit in one request. It is at
// least 1 for changes that [Plan] made.
func Batch(changes []Change) int {
	var deletions, additions, bytes int
	for i, c := range changes {
		deleted, deletedBytes := measure(c.Delete)
		added, addedBytes := measure(c.Add)
		deletions, additions, bytes = deletions+deleted, additions+added, bytes+deletedBytes+addedBytes
		if deletions > maxChangeRecords || additions > maxChangeRecords || bytes > maxChangeBytes {
			return i
		}
	}
	return len(changes)
}

// measure counts records, not sets, which is within the limit on either reading of it.
func measure(sets []RecordSet) (records, bytes int) {
	for _, s := range sets {
		records += max(1, len(s.Data))
		bytes += len(s.RoutingPolicy)
		for _, d := range s.Data {
			bytes += len(d)
		}
	}
	return records, bytes
}
