package gcp

import "github.com/safelb/safelb/lbplan"

// resume takes over the progress of the previous run, where it still counts.
// A wait can start only after all before it, so a write before it is one of this run.
func (r *run) resume() {
	if r.previous == nil || r.previous.Project != r.plan.Project || r.previous.Name != r.plan.Name {
		return
	}
	for _, n := range r.nodes {
		if n.afresh || isBarrier(n) {
			continue
		}
		if n.Wait != nil {
			n.progress = r.previous.Progress[n.ID]
		}
		if n.progress.Since.IsZero() || n.Wait.Until != lbplan.Elapsed && !n.progress.Met {
			restartFollowers(n)
		}
	}
}

func isBarrier(n *node) bool {
	return n.Wait != nil && n.Wait.Until == lbplan.Elapsed && n.Wait.Duration <= 0
}

func restartFollowers(n *node) {
	for _, follower := range n.followers {
		if !follower.afresh {
			follower.afresh, follower.progress = true, WaitProgress{}
			restartFollowers(follower)
		}
	}
}

func (r *run) progress() map[lbplan.StepID]WaitProgress {
	var progress map[lbplan.StepID]WaitProgress
	for _, n := range r.nodes {
		if !n.progress.Since.IsZero() {
			if progress == nil {
				progress = map[lbplan.StepID]WaitProgress{}
			}
			progress[n.ID] = n.progress
		}
	}
	return progress
}
