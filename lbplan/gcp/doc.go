// Package gcp reads live state from Google Cloud and applies plans to it.
//
// [Client.Observe] lists what a spec depends on, and [Client.Apply] runs the plan that
// [lbplan.New] makes of it. The package waits, retries and reports, but decides nothing:
// it sends the writes of the plan, in an order that the plan allows, and stops with
// [ErrStale] rather than write over a change that the plan has not seen.
//
// Waiting is not an error. A [Result] says which steps are done, which failed and what
// the others wait for; planning and applying again takes the work up where it stands.
//
// Inside, package internal/runner runs the graph of steps and package internal/cloudapi makes
// the requests. This package holds the public types, and joins the two.
package gcp
