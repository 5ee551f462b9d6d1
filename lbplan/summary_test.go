package lbplan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/routes"
)

func shownWrite(id, action, subject string, method lbplan.Method, after ...lbplan.StepID) lbplan.Step {
	return lbplan.Step{ID: lbplan.StepID(id), Action: action, Subject: subject, After: after, Write: &lbplan.Write{Method: method}}
}

func shownWait(id, action string, until lbplan.Condition, d time.Duration, after ...lbplan.StepID) lbplan.Step {
	return lbplan.Step{ID: lbplan.StepID(id), Action: action, After: after, Wait: &lbplan.Wait{Until: until, Duration: d}}
}

func shownRotation() *lbplan.Plan {
	attach := shownWrite("attach", "update proxy", "shop", lbplan.Patch, "create")
	attach.Reason = "The new certificate goes after the one that serves."
	attach.Write.Changes = []lbplan.FieldChange{{Path: "sslCertificates", From: "[old]", To: "[old, new]"}}
	detach := shownWrite("detach", "update proxy", "shop", lbplan.Patch, "join")
	detach.Hazards = []lbplan.Hazard{{Kind: lbplan.DropsDomain, Subject: "*.example.com", Message: "It is served now."}}
	const address = "<projects/acme/global/addresses/ip#address>"
	return &lbplan.Plan{
		Project: "acme", Name: "shop", Digest: "sha256:0123456789abcdef0123",
		Steps: []lbplan.Step{
			shownWrite("create", "create certificate", "example.com", lbplan.Insert),
			attach,
			shownWait("issued", "wait for certificate", lbplan.Issued, time.Hour, "attach"),
			shownWait("spread", "wait", lbplan.Elapsed, 30*time.Minute, "create", "issued"),
			{ID: "dns", Action: "change records", Subject: "example.com", Records: &lbplan.RecordChange{
				Delete: []dnszone.RecordSet{{Name: "example.com.", Type: "A", TTL: 300, Data: []string{"192.0.2.1"}}},
				Add:    []dnszone.RecordSet{{Name: "example.com.", Type: "A", TTL: 300, Data: []string{address}}},
			}},
			shownWait("join", "join", lbplan.Elapsed, 0, "spread", "dns"),
			detach,
		},
		Publish: []lbplan.OwnerRecord{{Domain: "example.net", Name: "example.net.", Type: "A", Data: []string{address}}},
		Notes:   []lbplan.Note{{Message: "IAP is kept."}, {Warning: true, Message: "A quota is near."}},
	}
}

func ExamplePlan_String() {
	fmt.Print(shownRotation())
	// Output:
	// Plan for shop in project acme: 4 changes, about 1h30m of waiting.
	//
	// HAZARDS. Nothing is written until each is allowed:
	//   ! drops-domain: *.example.com
	//       It is served now.
	//       --allow 'drops-domain=*.example.com'
	//
	// Steps:
	//   1 + create certificate: example.com
	//   2 ~ update proxy: shop (after 1)
	//         The new certificate goes after the one that serves.
	//         ~ sslCertificates: [old] -> [old, new]
	//   3 . wait for certificate (about 1h) (after 2)
	//   4 . wait (30m) (after 3)
	//   5 ~ change records: example.com
	//         - example.com. 300 A 192.0.2.1
	//         + example.com. 300 A <address of addresses/ip>
	//   6 ~ update proxy: shop (after 4, 5) HAZARD
	//
	// Notes:
	//   Warning: A quota is near.
	//   IAP is kept.
	//
	// Records that the domains' owners must publish:
	//   example.net. A <address of addresses/ip>
	//
	// Digest 0123456789abcdef.
}

func ExamplePlan_Remaining() {
	plan := shownRotation()
	fmt.Println(plan.Duration(), plan.Remaining(map[lbplan.StepID]time.Duration{"issued": 0, "spread": time.Minute}))
	// Output: 1h30m0s 1m0s
}

// shownDomains gives each domain eight steps, a hazard, two records and a note.
func shownDomains(n int) *lbplan.Plan {
	plan := &lbplan.Plan{Project: "acme", Name: "saas", Steps: []lbplan.Step{shownWrite("map", "create map", "saas", lbplan.Insert)}}
	for i := range n {
		domain, after := fmt.Sprintf("d%d.example.com", i), lbplan.StepID("map")
		for _, action := range strings.Fields("authorize publish certify issue enter activate point retire") {
			step := shownWrite(action+domain, action, domain, lbplan.Patch, after)
			step.Reason = domain + " needs it."
			step.Write.Changes = []lbplan.FieldChange{{Path: "hostname", To: domain}}
			plan.Steps, after = append(plan.Steps, step), step.ID
		}
		plan.Steps[len(plan.Steps)-1].Hazards = []lbplan.Hazard{{Kind: lbplan.OverwritesRecord, Subject: domain}}
		plan.Publish = append(plan.Publish, lbplan.OwnerRecord{Name: domain, Type: "A"}, lbplan.OwnerRecord{Name: domain, Type: "CNAME"})
		plan.Notes = append(plan.Notes, lbplan.Note{Warning: true, Message: domain + " has a stray AAAA record."})
	}
	plan.Notes = append(plan.Notes, lbplan.Note{Warning: true, Message: "The quota is nearly used up."})
	return plan
}

func TestSummaryOfAThousandDomainsFitsAScreen(t *testing.T) {
	plan := shownDomains(1000)
	text := plan.String()
	if lines := strings.Count(text, "\n"); lines > 45 {
		t.Errorf("%d lines:\n%s", lines, text)
	}
	for _, want := range []string{
		"overwrites-record ×1000: d0.example.com, d1.example.com, d2.example.com and 997 more",
		"--allow overwrites-record\n", "9 ~ retire ×1000", "(after 8) HAZARD",
		"stray AAAA record. (and 999 more like it)", "The quota is nearly used up.", "--verbose",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
	full := plan.Summary(lbplan.Full)
	if len(full.Steps) != 8001 || len(full.Hazards) != 1000 || len(full.Publish) != 2000 || len(full.Notes) != 1001 || full.Abridged {
		t.Errorf("the full summary left something out: %d steps", len(full.Steps))
	}
}

func TestSummaryShowsWhereLongValuesDiffer(t *testing.T) {
	same := strings.Repeat("certificate, ", 100)
	step := shownWrite("a", "update", "shop", lbplan.Patch)
	step.Write.Changes = []lbplan.FieldChange{{Path: "list", From: same + "old", To: same + "new"}}
	text := (&lbplan.Plan{Steps: []lbplan.Step{step}}).String()
	if len(text) > 400 || !strings.Contains(text, ", old") || !strings.Contains(text, ", new") {
		t.Error(text)
	}
}

func TestSummaryShowsListsByElementUnlessReordered(t *testing.T) {
	for to, want := range map[string][]string{
		`["b","c"]`:     {`- list[0]: "a"`, `+ list[1]: "c"`},
		`["b","a","c"]`: {`~ list: ["a","b"] -> ["b","a","c"]`},
	} {
		step := shownWrite("a", "update", "shop", lbplan.Patch)
		step.Write.Changes = []lbplan.FieldChange{{Path: "list", From: `["a","b"]`, To: to}}
		if got := (&lbplan.Plan{Steps: []lbplan.Step{step}}).Summary(lbplan.Brief).Steps[0].Lines; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSummaryGivesEachPathOnceAndShort(t *testing.T) {
	const group, foreign = "projects/acme/zones/z/instanceGroups/g", "projects/acme-host/global/networks/n"
	for want, change := range map[string]lbplan.FieldChange{
		`+ backends[zones/z/instanceGroups/g]`:                {Path: "backends[" + group + "]", To: `{"group":"` + group + `"}`},
		`- backends[zones/z/instanceGroups/g]: {"maxRate":5}`: {Path: "backends[" + group + "]", From: `{"group":"` + group + `","maxRate":5}`},
		`+ network: "` + foreign + `"`:                        {Path: "network", To: `"` + foreign + `"`},
		`+ description: "see projects/acme/global/x"`:         {Path: "description", To: `"see projects/acme/global/x"`},
		`~ path: "projects/acme/global/x" -> "global/x"`:      {Path: "path", From: `"projects/acme/global/x"`, To: `"global/x"`},
	} {
		step := shownWrite("a", "update", "shop", lbplan.Patch)
		step.Write.Changes = []lbplan.FieldChange{change}
		if got := (&lbplan.Plan{Project: "acme", Steps: []lbplan.Step{step}}).Summary(lbplan.Brief).Steps[0].Lines; !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSummaryRepeatsAReasonOnlyAfterAnother(t *testing.T) {
	var plan lbplan.Plan
	for i, reason := range []string{"A.", "A.", "B.", "A."} {
		step := shownWait(fmt.Sprint(i), "wait", lbplan.Elapsed, time.Duration(i+1)*time.Minute)
		step.Reason = reason
		plan.Steps = append(plan.Steps, step)
	}
	var got []string
	for _, group := range plan.Summary(lbplan.Brief).Steps {
		got = append(got, group.Reason)
	}
	if want := []string{"A.", "", "B.", "A."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSummaryShowsRoutesAndCountsThoseLeftOut(t *testing.T) {
	step := shownWrite("a", "update", "shop", lbplan.Update)
	step.Write.Routes = &routes.Difference{Changes: slices.Repeat([]routes.Change{{Class: "a class"}}, 10)}
	plan := &lbplan.Plan{Steps: []lbplan.Step{step}}
	if text := plan.String(); strings.Count(text, "a class") != 6 || !strings.Contains(text, "4 changed") {
		t.Error(text)
	}
	if text := plan.Summary(lbplan.Full).String(); strings.Count(text, "a class") != 10 {
		t.Error(text)
	}
}

func TestSummaryTextStaysText(t *testing.T) {
	const hostile = "x\x1b[2J\nSteps:\u202e"
	step := shownWrite("a", hostile, hostile, lbplan.Patch)
	step.Reason, step.Hazards = hostile, []lbplan.Hazard{{Kind: hostile, Subject: hostile, Message: hostile}}
	step.Write.Changes = []lbplan.FieldChange{{Path: hostile, From: hostile, To: hostile}}
	text := (&lbplan.Plan{
		Name: hostile, Project: hostile, Digest: hostile, Steps: []lbplan.Step{step},
		Notes: []lbplan.Note{{Message: hostile}}, Publish: []lbplan.OwnerRecord{{Name: hostile}},
	}).String()
	if strings.ContainsAny(text, "\x1b\u202e") || strings.Count(text, "\nSteps:") != 1 {
		t.Errorf("%q", text)
	}
}

func TestSummaryGroupsHoldEachStepAndFollowOnlyEarlierOnes(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		plan := &lbplan.Plan{}
		for i := range rapid.IntRange(31, 60).Draw(t, "steps") {
			step := shownWrite(fmt.Sprint(i), rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "action"), "", lbplan.Patch)
			for _, earlier := range rapid.SliceOfN(rapid.IntRange(0, max(i-1, 0)), 0, min(i, 2)).Draw(t, "after") {
				step.After = append(step.After, plan.Steps[earlier].ID)
			}
			plan.Steps = append(plan.Steps, step)
		}
		total := 0
		for i, group := range plan.Summary(lbplan.Brief).Steps {
			size := 1
			_, _ = fmt.Sscanf(group.Title[1:], " ×%d", &size) // a lone step has no count
			total += size
			if slices.ContainsFunc(group.After, func(earlier int) bool { return earlier >= i }) {
				t.Fatalf("group %d follows %v", i, group.After)
			}
		}
		if total != len(plan.Steps) {
			t.Fatalf("the groups hold %d of %d steps", total, len(plan.Steps))
		}
	})
}

func BenchmarkPlanString(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		plan := shownDomains(n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				_ = plan.String()
			}
		})
	}
}
