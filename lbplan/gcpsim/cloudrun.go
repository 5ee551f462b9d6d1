package gcpsim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/safelb/safelb/refs"
)

const conditionSucceeded = "CONDITION_SUCCEEDED"

// CloudRunService describes a service for [Server.SetCloudRunServices].
type CloudRunService struct {
	Name     string
	NotReady bool
	Tags     []string
}

// SetCloudRunServices replaces the Cloud Run services of a region, so that only these exist there.
// In a region that neither this nor the snapshot describes, every service exists, is ready,
// and has every tag that a group of the project names.
func (s *Server) SetCloudRunServices(project, region string, services ...CloudRunService) {
	s.changeWorld(func() {
		of := refs.Ref{Project: s.projectID(project), Region: region, Kind: refs.CloudRunServices}
		s.described[of] = true
		delete(s.collections, of)
		for _, set := range [...]refSet{s.absent, s.denied} {
			maps.DeleteFunc(set, func(ref refs.Ref, _ bool) bool { return ref.Collection() == of })
		}
		for _, service := range services {
			s.put(of.Named(service.Name), service.body(), links{})
		}
	})
}

func (c CloudRunService) body() object {
	condition := object{"type": "Ready", "state": conditionSucceeded}
	if c.NotReady {
		condition["state"], condition["message"] = "CONDITION_FAILED", "The revision is not ready and cannot serve traffic."
	}
	targets := []any{object{"type": "TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST", "percent": 100}}
	for _, tag := range c.Tags {
		targets = append(targets, object{"type": "TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION", "revision": c.Name + "-" + tag, "tag": tag})
	}
	return object{"name": c.Name, "terminalCondition": condition, "trafficStatuses": targets}
}

// statedService returns what the simulator was told of a service. The body is nil if there is none.
func (s *Server) statedService(ref refs.Ref) (body object, stated bool) {
	if body = s.body(ref); body == nil {
		return nil, s.absent[ref] || s.described[ref.Collection()] && !s.denied[ref]
	}
	return object{"terminalCondition": object{"type": "Ready", "state": conditionSucceeded}}.with(body), true
}

// serveCloudRun answers services.get, and nothing else.
func (s *Server) serveCloudRun(c *call) ([]byte, *apiError) {
	ref := c.resource()
	if c.method != http.MethodGet || ref.Kind != refs.CloudRunServices || ref.Region == "" {
		return nil, noSuchMethod()
	}
	body, stated := s.statedService(ref)
	if !stated {
		body = CloudRunService{Name: ref.Name, Tags: s.tagsNamedIn(ref.Project)}.body()
	}
	if body == nil {
		return nil, failure(http.StatusNotFound, "notFound", "Resource '%s' of kind 'SERVICE' in region '%s' in project '%s' does not exist.", ref.Name, ref.Region, ref.Project)
	}
	return encode(body.with(object{"name": ref.String()})), nil
}

func (s *Server) tagsNamedIn(project string) []string {
	tags := map[string]bool{}
	for _, group := range s.listWhere(project, refs.NetworkEndpointGroups, anywhere) {
		tags[group.body.object("cloudRun").text("tag")] = true
	}
	delete(tags, "")
	return slices.Sorted(maps.Keys(tags))
}

// targetFault says why requests to a serverless or Private Service Connect group fail, or is empty.
// Front ends do not probe such a group, so it gets its share even while other groups work.
func (l *look) targetFault(group refs.Ref) string {
	for _, v := range l.views(group) {
		switch typeOfGroup(group, v.body) {
		case serverlessNEG:
			l.read(worldTopic)
			if fault := l.cloudRunFault(group, v.body.object("cloudRun")); fault != "" {
				return fault
			}
		case serviceNEG:
			l.read(worldTopic)
			if status := l.connectionStatus(group, v.body); status != "" && status != accepted {
				return fmt.Sprintf("the connection of %s is %s", group.Short(), status)
			}
		}
	}
	return ""
}

func (s *Server) cloudRunFault(group refs.Ref, target object) string {
	ref := refs.Ref{Project: group.Project, Region: group.Region, Kind: refs.CloudRunServices, Name: target.text("service")}
	body, stated := s.statedService(ref)
	tag, leadsTo := target.text("tag"), group.Short()+" leads to the Cloud Run service "+ref.Name
	switch {
	case ref.Name == "" || !stated:
		return ""
	case body == nil:
		return leadsTo + ", which does not exist"
	case body.object("terminalCondition").text("state") != conditionSucceeded:
		return leadsTo + ", which is not ready"
	case tag != "" && !slices.ContainsFunc(body.objects("trafficStatuses"), func(t object) bool { return t.text("tag") == tag }):
		return leadsTo + ", which has no tag " + tag
	}
	return ""
}
