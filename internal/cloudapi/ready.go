package cloudapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// ready asks whether what a group leads to takes requests. A load balancer
// probes neither serverless nor Private Service Connect groups, so it cannot say.
func (c *Client) ready(ctx context.Context, wait *lbplan.Wait) (Verdict, error) {
	r := wait.Resource
	group, err := c.Get(ctx, r)
	switch {
	case err != nil:
		return Verdict{Err: err}, ctx.Err()
	case group == nil:
		return Verdict{Err: stalef("%s was deleted while the plan waited for it", r)}, nil
	case group["networkEndpointType"] == "PRIVATE_SERVICE_CONNECT":
		return connected(r, group), nil
	case body.String(group, "cloudRun.service") == "":
		return unchecked(r, "it names no Cloud Run service"), nil
	}
	service := refs.Ref{Project: r.Project, Region: r.Region, Kind: refs.CloudRunServices, Name: body.String(group, "cloudRun.service")}
	live, err := c.Get(ctx, service)
	if err != nil {
		return Verdict{Err: err}, ctx.Err()
	}
	why := whyNotServing(service, live, body.String(group, "cloudRun.tag"))
	return Verdict{Met: why == "", Why: why}, nil
}

func unchecked(group refs.Ref, because string) Verdict {
	return Verdict{Met: true, Unconfirmed: fmt.Sprintf("what group %s leads to was not checked, because %s", group.Name, because)}
}

// whyNotServing returns "" if a Cloud Run service is ready and has the tag, which may be empty.
func whyNotServing(r refs.Ref, service body.Object, tag string) string {
	if service == nil {
		return fmt.Sprintf("there is no Cloud Run service %s in region %s of project %s; deploy it, or correct cloudRun.service", r.Name, r.Region, r.Project)
	}
	if state := body.String(service, "terminalCondition.state"); state != "CONDITION_SUCCEEDED" {
		detail := cmp.Or(state, "it reports no condition")
		if message := body.String(service, "terminalCondition.message"); message != "" {
			detail += ": " + message
		}
		return fmt.Sprintf("Cloud Run service %s in %s is not ready (%s)", r.Name, r.Region, detail)
	}
	var tags []string
	for _, target := range body.Elements[body.Object](service, "trafficStatuses") {
		if name := body.String(target, "tag"); name != "" {
			tags = append(tags, name)
		}
	}
	if tag == "" || slices.Contains(tags, tag) {
		return ""
	}
	slices.Sort(tags)
	return fmt.Sprintf("Cloud Run service %s in %s has no tag %s (its tags: %s); tag a revision, or correct cloudRun.tag",
		r.Name, r.Region, tag, cmp.Or(ListSome(tags, ", "), "none"))
}

// connected judges a Private Service Connect group.
func connected(r refs.Ref, group body.Object) Verdict {
	target, status := body.String(group, "pscTargetService"), body.String(group, "pscData.pscConnectionStatus")
	state := fmt.Sprintf("the connection of group %s to %s is %s", r.Name, target, cmp.Or(status, "not reported yet"))
	switch {
	case status == "ACCEPTED":
		return Verdict{Met: true}
	case status == "REJECTED", status == "CLOSED":
		return Verdict{Err: fmt.Errorf("%s; have the producer accept project %s, or correct pscTargetService, and plan again", state, r.Project)}
	case status == "" && !strings.Contains(target, "/serviceAttachments/"):
		return unchecked(r, "a Google API reports no connection status")
	case status == "NEEDS_ATTENTION":
		return Verdict{Why: state + "; the producer has accepted it, and must mend its service attachment"}
	default:
		return Verdict{Why: fmt.Sprintf("%s; the producer must accept project %s", state, r.Project)}
	}
}
