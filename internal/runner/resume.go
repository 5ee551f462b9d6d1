package runner

import "github.com/safelb/safelb/lbplan"

// resume takes over the progress of the previous run, where it still counts.
// A wait can start only after all before it, so a write before it is one of this run.
func (r *Run) resume() {
	if len(r.options.Previous) == 0 {
		return
	}
	for _, n := range r.nodes {
		if n.restarted || isBarrier(n) {
			continue
		}
		if n.Wait != nil {
			n.progress = r.options.Previous[n.ID]
		}
		isNew := n.progress.Since.IsZero() // as every write is
		if isNew || n.Wait.Until != lbplan.Elapsed && !n.progress.Met {
			restartFollowers(n)
		}
	}
}

func isBarrier(n *node) bool {
	return n.Wait != nil && n.Wait.Until == lbplan.Elapsed && n.Wait.Duration <= 0
}

func restartFollowers(n *node) {
	for _, follower := range n.followers {
		if !follower.restarted {
			follower.restarted, follower.progress = true, Progress{}
			restartFollowers(follower)
		}
	}
}

func (r *Run) progress() map[lbplan.StepID]Progress {
	var progress map[lbplan.StepID]Progress
	for _, n := range r.nodes {
		if !n.progress.Since.IsZero() {
			if progress == nil {
				progress = map[lbplan.StepID]Progress{}
			}
			progress[n.ID] = n.progress
		}
	}
	return progress
}
