// Package runner runs the graph of a plan: each step once those that it follows are done, and
// all that can side by side. It makes no request itself. A [Cloud] carries out each write and
// checks each condition, so the tests here need no simulator.
//
// One goroutine owns a [Run] and loops. Each pass starts what is ready, in one of three ways:
//
//   - A write (writes.go) queues behind others to its resource, and then for a place with its API.
//   - A record step (records.go) joins the next change to its zone.
//   - A wait (waits.go) joins a list of timers, or the next poll of its collection.
//
// Calls to the Cloud block, so each runs on a goroutine of its own and hands its outcome back to
// the loop. A step that is done frees its followers (node.go). One that fails holds back only
// those, unless the Cloud calls its error fatal.
//
// A run may have a goal short of the whole plan (goal.go), and it tells when it waits only for
// people (owners.go).
package runner
