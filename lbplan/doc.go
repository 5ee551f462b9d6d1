// Package lbplan plans changes to a Google Cloud Application Load Balancer, its
// certificates and its DNS zones, so that no request is dropped.
//
// [New] takes a [Spec], which says what is wanted, and a [State], which holds what is
// live. It returns a [Plan]: a graph of single API writes and waits that is safe in
// every order the graph allows, and at every stopping point. There is no state file,
// so after an interruption the next plan finishes the job. What cannot be made safe
// carries a [Hazard], which must be allowed before the plan is applied.
//
// The package is pure: no I/O, clock or randomness, and no change to its arguments.
// Package gcp reads a State from Google Cloud and applies a Plan.
package lbplan
