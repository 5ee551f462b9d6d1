// Package acceptance holds only tests. They take specs through the planner and Google's
// clients to the simulator, and judge the result by the simulator's log, state and outages.
package acceptance
