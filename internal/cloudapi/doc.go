// Package cloudapi makes safelb's requests to Compute Engine, Certificate Manager and Cloud DNS.
// It knows how to get one thing done, and nothing of the order of a plan's steps, which is the
// job of package runner. Package gcp joins the two.
//
// From the wire upwards:
//
//   - request.go sends one request through Google's own clients, which api_*.go choose.
//   - refusal.go and token.go tell a failure that may pass from one that will not, and retry.go
//     tries again. pacer.go keeps under Certificate Manager's requests a minute.
//   - lists.go reads pages, and operations*.go follow a write until Google has finished it.
//   - [Client.Observe] reads a state, [Client.CheckUnchanged] compares it with what a plan expects,
//     [Session.Write] and [Client.ChangeRecords] make a change exactly once even if an answer is
//     lost, and [Client.Poll] checks what a plan waits for.
package cloudapi
