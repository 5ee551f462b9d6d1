// Package routes answers questions about a Google Cloud URL map without calling any API.
//
//   - [Compile] and [Router.Match] say where a request goes and which rule won.
//   - [Check] finds what the API would refuse, rules that can never match and the usual
//     traps, and runs the map's own tests.
//   - [Diff] says which requests a change moves, with an example of each class.
//   - [Normalize] and [References] give a map's normal form and the backends that it names.
//   - [Edit] adds and removes hosts, adds routes, sets weights, and assigns priorities.
//
// No function changes its arguments, and the same input always gives the same output.
package routes
