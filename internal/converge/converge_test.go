package converge_test

import (
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/world"
)

var (
	web   = plantest.Ref("global/backendServices/web")
	check = plantest.Ref("global/healthChecks/web")
)

func TestChangeInPlaceKeepsWhatIsOmitted(t *testing.T) {
	d := plantest.Draft(t, "", plantest.Site)
	decision := d.Decide(converge.Desired{Logical: web, Stated: body.Object{"timeoutSec": 60.0}})
	write := d.Realize(decision).Write
	if write.Resource != web || write.Body["timeoutSec"] != 60.0 || write.Expect == "" || len(d.World.Service(web).Groups()) != 1 {
		t.Errorf("got %+v", write)
	}
	if again := d.Realize(decision); again != nil {
		t.Errorf("a second time gives %v", again)
	}
}

func TestFixedFieldGetsAReplacementThatTheNextRunFinds(t *testing.T) {
	const path = "regions/us-east1/networkEndpointGroups/app"
	const live = path + ": {networkEndpointType: SERVERLESS, cloudRun: {service: old}}"
	desired := converge.Desired{Logical: plantest.Ref(path), Stated: body.Object{"cloudRun": body.Object{"service": "new"}}}

	d := plantest.Draft(t, "", live)
	decision := d.Decide(desired)
	created := d.Realize(decision).Write.Body
	if decision.From != desired.Logical || d.World.Logical(decision.Ref) != desired.Logical || !d.IsDiscarded(desired.Logical) || created["networkEndpointType"] != "SERVERLESS" {
		t.Fatalf("decided %+v, and created %v", decision, created)
	}

	next := plantest.Draft(t, "", live, "regions/us-east1/networkEndpointGroups/"+decision.Ref.Name+": "+body.Text(created))
	if found := next.Decide(desired); found.Ref != decision.Ref || next.Differs(found) {
		t.Errorf("the next run decides %+v", found)
	}
}

func TestEdgesComeFromReferences(t *testing.T) {
	d, next := plantest.Draft(t, "", plantest.Site), check.Named("next")
	d.Insert(next, body.Object{"type": "TCP"}, "")
	d.Patch(web, body.Object{"healthChecks": []any{next.Link()}}, "")
	d.Discard(check)
	d.DeleteDiscarded(world.CertificateSource{})
	plantest.Finish(t, d).WantOrder("create .*next", "^change .*Services/web", "^drain .*healthChecks/web", "delete .*healthChecks/web")
}

func TestOnlyWhatIsOursAndUnusedIsDeleted(t *testing.T) {
	d := plantest.Draft(t, "", plantest.Site, "global/healthChecks/foreign: {description: ''}")
	d.Discard(check)
	d.Discard(check.Named("foreign"))
	d.DeleteDiscarded(world.CertificateSource{})
	plantest.Finish(t, d).WantNone("^delete")
	plantest.WantNote(t, d, "stays, since .*backendServices/web refers to it")
}

func TestChangeNeedsOwnershipOrAdoption(t *testing.T) {
	for _, c := range []struct{ spec, description, problem string }{
		{"", "[safelb:shop]", ""},
		{"", "", "something else made it"},
		{"adopt: [web]", "", ""},
		{"adopt: [api]", "", "something else made it"},
		{"adopt: true", "[safelb:blog]", `belongs to the spec "blog"`},
	} {
		d := plantest.Draft(t, c.spec, "global/backendServices/web: {description: '"+c.description+"'}")
		d.Patch(web, body.Object{"timeoutSec": 60.0}, "")
		plantest.WantProblem(t, d, c.problem)
	}
}
