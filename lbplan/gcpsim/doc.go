// Package gcpsim simulates Application Load Balancers on Google Cloud: the Compute,
// Certificate Manager and Cloud DNS REST APIs, and the traffic that they configure.
//
// A [Server] refuses what Google refuses, and takes the harsher reading where Google's
// behaviour is not known. Changes take simulated minutes to reach the front ends, and
// after each one the server checks every name that has served. [Server.Outages] lists
// the gaps, and [Server.HTTPClient] sends real HTTPS requests through the result.
//
// The server listens on nothing and starts no goroutine of its own, so under
// [testing/synctest] hours pass in microseconds. Google's clients reach it through
// [Server.ClientOptions]. To serve other processes, use it as an [net/http.Handler]
// and connect with [Dial].
package gcpsim
