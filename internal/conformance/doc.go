// Package conformance tests what the simulator assumes where Google's documents are
// silent. The tests use Google's clients and no part of safelb, and run on the simulator
// unless a real project is named twice:
//
//	go test ./internal/conformance -timeout 3h -project PROJECT -confirm PROJECT
//
// A test that fails there shows a place where the simulator differs from Google Cloud.
package conformance
