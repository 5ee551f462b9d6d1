package certset_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/refs"
)

// This is the worked example of the package comment: a list of four slots, in which
// the domain x fails validation and shares a certificate with c.
func ExamplePlanList_fullList() {
	managed := func(name string, state certset.State, names ...string) *certset.Certificate {
		return &certset.Certificate{Ref: refs.Ref{Name: name}, Names: names, State: state, Managed: true, Own: true}
	}
	// As in the comment, [a] is issued and (a) is not.
	format := func(certificates ...*certset.Certificate) string {
		var texts []string
		for _, c := range certificates {
			if names := strings.Join(c.Names, " "); c.Works() {
				texts = append(texts, "["+names+"]")
			} else {
				texts = append(texts, "("+names+")")
			}
		}
		return strings.Join(texts, " ")
	}
	run := func(event string, failing []string, attached ...*certset.Certificate) {
		plan, err := certset.PlanList(certset.Wish{Domains: []string{"a", "b", "c", "x"}, Failing: failing, Attached: attached}, 4)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event)
		fmt.Println("  start with", format(plan.Start...))
		for _, r := range plan.Retirements {
			fmt.Println("  detach", format(r.Old), "once", format(r.Successors...), "serves")
		}
		for _, c := range plan.Queued {
			fmt.Println("  attach", format(c), "once a slot is free")
		}
	}

	a, b := managed("a", certset.Issued, "a"), managed("b", certset.Issued, "b")
	shared := managed("shared", certset.Pending, "c", "x")
	run("1. x blocks c", []string{"x"}, a, b, shared)

	interim := managed("interim", certset.Issued, "c")
	a.State = certset.RenewalFailed
	run("2. [a] can't renew", []string{"x"}, a, b, shared, interim)

	a = managed("a-retry", certset.Issued, "a")
	shared.State = certset.Issued
	run("3. x is fixed", nil, b, interim, a, shared)

	// Output:
	// 1. x blocks c
	//   start with [a] [b] (c x) (c)
	//   detach (c) once (c x) serves
	// 2. [a] can't renew
	//   start with [a] [b] [c] (a)
	//   detach [c] once (c x) serves
	//   detach [a] once (a) serves
	//   attach (c x) once a slot is free
	// 3. x is fixed
	//   start with [b] [c] [a] [c x]
	//   detach [c] once [c x] serves
}
