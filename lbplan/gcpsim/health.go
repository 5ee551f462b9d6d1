package gcpsim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/safelb/safelb/refs"
)

// warmth is the state of a backend service that a live URL map refers to.
type warmth struct {
	warm    moment
	healthy map[refs.Ref]moment // when each group has passed its first health checks
}

// findServices adds the backend services at or below ref, in any of its versions.
func (s *Server) findServices(ref refs.Ref, found refSet) {
	switch ref.Kind {
	case refs.BackendServices:
		found[ref] = true
	case refs.ForwardingRules, refs.TargetHTTPProxies, refs.TargetHTTPSProxies, refs.URLMaps:
		below := refSet{}
		for _, v := range s.timelines[ref] {
			for used := range v.links.all {
				below[used] = true
			}
		}
		for used := range below {
			s.findServices(used, found)
		}
	}
}

func (s *Server) updateWarmth(services refSet) {
	l := s.lookAt(s.now)
	for ref := range services {
		before, views := s.warmth[ref], l.views(ref)
		if views[0].body == nil || !l.isLive(ref) {
			delete(s.warmth, ref)
			continue
		}
		if before == nil {
			delay := warmDelay
			if views[0].body.has("healthChecks") {
				delay = healthDelay // a service that reports healthy is warm
			}
			before = &warmth{warm: s.after(delay, ref.Name)}
			s.touch(topic{ref: ref})
		}
		now := &warmth{warm: before.warm, healthy: map[refs.Ref]moment{}}
		for _, v := range views {
			for _, group := range v.links.byKey["group"] {
				since, known := before.healthy[group]
				if !known {
					since = max(now.warm, s.after(healthDelay, ref.Name+group.Name))
				}
				now.healthy[group] = since
			}
		}
		s.warmth[ref] = now
	}
}

// backendFault says why requests from a project's URL map to a backend may fail, or is empty.
func (l *look) backendFault(ref refs.Ref, project string) string {
	if ref.Project != project {
		return ""
	}
	for _, v := range l.views(ref) {
		groups, fault := l.readyGroups(v)
		for _, group := range groups {
			fault = cmp.Or(fault, l.answerFault(v, group))
		}
		if fault != "" {
			return fault
		}
	}
	return ""
}

func missing(ref refs.Ref) string { return ref.Short() + " is deleted, but front ends still use it" }

// readyGroups returns the groups that take a backend service's traffic.
func (l *look) readyGroups(service *version) (ready []refs.Ref, fault string) {
	if service.body == nil {
		return nil, missing(service.ref)
	}
	if fault := l.deletedPart(service, "healthChecks", "securityPolicy", "edgeSecurityPolicy", "group"); fault != "" || service.ref.Kind != refs.BackendServices {
		return nil, fault
	}
	if w := l.warmth[service.ref]; w == nil || !l.reached(w.warm) {
		return nil, service.ref.Short() + " is cold: traffic reached it too soon after a URL map first referred to it"
	}
	backends := service.body.objects("backends")
	for i, group := range service.links.byKey["group"] {
		if fault := l.targetFault(group); fault != "" {
			return nil, fault
		}
		isScaled := typeOfGroup(group, l.views(group)[0].body).isScaled(group)
		if i < len(backends) && (!isScaled || backends[i].number("capacityScaler") > 0) && l.isHealthy(service, group) {
			ready = append(ready, group)
		}
	}
	if ready == nil {
		return nil, service.ref.Short() + " has no healthy group with capacity"
	}
	return ready, ""
}

// deletedPart finds what a version uses under keys and was deleted. What a snapshot
// merely left out does not count.
func (l *look) deletedPart(v *version, keys ...string) string {
	for _, key := range keys {
		for _, ref := range v.links.byKey[key] {
			if l.views(ref)[0].body == nil && l.timelines[ref] != nil {
				return missing(ref)
			}
		}
	}
	return ""
}

func (l *look) isHealthy(service *version, group refs.Ref) bool {
	l.read(worldTopic)
	return !l.unhealthy[group] && !slices.ContainsFunc(l.views(group), func(v *version) bool {
		switch kind := typeOfGroup(group, v.body); {
		case kind == internetNEG:
			return v.body.number("size") == 0
		case v.body == nil && !service.body.has("healthChecks"), !kind.isProbed():
			return false
		case kind == instanceGroup && !hasPort(v.body, service.body.text("portName")):
			return true
		}
		return !l.passesChecks(service, group)
	})
}

// hasPort takes a group without named ports to have the default one.
func hasPort(group object, name string) bool {
	ports := group.objects("namedPorts")
	return len(ports) == 0 && name == "http" || slices.ContainsFunc(ports, func(p object) bool { return p.text("name") == name })
}

func (l *look) passesChecks(service *version, group refs.Ref) bool {
	for _, check := range l.views(service.links.one("healthChecks")) {
		// A legacy check has its path at the top.
		if l.failingPaths[cmp.Or(probeOf(check.body).text("requestPath"), check.body.text("requestPath"))] || !l.answersProbe(service, group, check.body) {
			return false
		}
	}
	since, probed := l.warmth[service.ref].healthy[group]
	return probed && l.reached(since)
}

func (s *Server) getHealth(service *resource, link string) ([]byte, *apiError) {
	group, err := s.parseLink(link, service.ref)
	if err != nil || !slices.Contains(service.links.byKey["group"], group) {
		return nil, invalidField("resource.group", link, "The group is not a backend of the service.")
	}
	report := object{"kind": "compute#backendServiceGroupHealth"}
	if s.warmth[service.ref] != nil && typeOfGroup(group, s.body(group)).isProbed() {
		state := "UNHEALTHY"
		if s.lookAt(s.now).isHealthy(s.latest(service.ref), group) {
			state = "HEALTHY"
		}
		instance := refs.Ref{Project: group.Project, Zone: group.Zone, Kind: "instances", Name: group.Name + "-0"}
		if group.Zone == "" {
			instance.Zone = group.Region + "-b"
		}
		report["healthStatus"] = []any{object{
			"healthState": state, "instance": instance.Link(), "port": 80, "ipAddress": fmt.Sprintf("10.132.0.%d", 2+hash([]byte(group.Name))%250),
		}}
	}
	return encode(report), nil
}
