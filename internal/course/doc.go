// Package course works out how a run may differ from doing all of a plan's steps: where it can
// stop early ([Switch], [Spread]), and which waits an emergency skips ([Hurry]). It also tells
// whether the cloud is part of the way through a plan ([CheckUnderWay]), and whether a later plan
// is just the rest of it ([CheckRest]).
//
// It is pure, and reads only what a saved plan holds. It never changes a write.
package course
