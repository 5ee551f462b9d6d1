// Package promise checks that a plan drops no request in any order that its graph allows.
// It is the checker behind lbplan.Verify, and shares no ordering logic with the planner,
// so that a mistake in one is caught by the other.
//
// # What goes in and what comes out
//
// [Check] takes an [Input]: the steps of a plan with the edges between them, the resources
// and records that were observed, and the subjects of the plan's hazards. It returns nil,
// or a [Violation]: a name, what fails for it, and the steps that lead there. If the work
// passes a budget, it returns [ErrUndecided].
//
// # How it avoids trying every order
//
// A plan of n unrelated steps can stop in 2^n states, so states are never listed. Instead:
//
//  1. The steps are replayed once, to give each resource its versions (replay.go).
//  2. A request may meet a version from when the step that writes it is done until the
//     next write has propagated. Only a wait in the plan proves that time has passed.
//  3. A request meets one version of each of a few things: a record set, a forwarding rule,
//     a proxy, a certificate, a URL map, a backend. The search chooses among these versions,
//     and each choice adds "this step is done" and "that one has not propagated" to a
//     partial state (state.go).
//  4. Such a state can be reached unless a step that is done follows, by long enough, one
//     that must not have propagated. That is a question about longest paths (order.go).
//
// So the work grows with the number of names times the few versions on each one's way.
//
// What happened just before the plan counts too. Google's record says how much of a delay
// was left at the start, and "the plan has run for that long" is one more fact (past.go).
//
// # An example
//
// A plan replaces a managed certificate. Each step follows the one before:
//
//	0  create the certificate "new"
//	1  set the proxy's list to [old, new]
//	2  wait until "new" is issued
//	3  wait 30 minutes
//	4  set the proxy's list to [new]
//
// The proxy has three versions: [old], [old, new] and [new]. "old" serves in the first two.
// For a handshake to fail in the third, step 4 must be done while step 2 is less than
// 30 minutes old. The longest path from 2 to 4 takes 30 minutes, so there is no such state,
// and the plan passes. If step 3 waited 29 minutes there would be one, and Check would
// return it: step 4 and all that it follows. Other steps of the plan are never looked at.
//
// # Where things are
//
//   - references.go, limits.go, modes.go and listedits.go check what the API would refuse,
//     and issuance.go that no certificate waits for itself.
//   - names.go finds the names that a plan may affect, and servedname.go checks each one.
//     records.go does the same for names that only a change of DNS can take down.
//   - A request is followed through DNS (resolve.go, authority.go, zones.go, query.go), the forwarding
//     rule and proxy (frontends.go), the handshake (certificates.go, issuers.go), the URL map (traffic.go,
//     routetables.go, redirects.go) and the backend (backends.go, health.go, idle.go, down.go).
//     protection.go compares what protects it on the way.
package promise
