package lbplan

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

// Values that a spec may state, but that will not do what they seem to. One that only
// restates what is live, as an import or an export does, gets no warning.

func (p *planner) warnNoEffect(field string, r refs.Ref, why string) {
	p.warn("%s of %s has no effect: %s.", field, r.Short(), why)
}

// isNew reports whether a decision gives a field a value that is neither live nor the default.
func (p *planner) isNew(d decision, path string) bool {
	k := kinds.Of(d.ref.Kind)
	wanted := body.Get(k.Normal(d.want), path)
	return wanted != nil && !body.Equal(wanted, body.Get(k.Normal(p.view(d.ref)), path))
}

// dropIdleSettings keeps a service from being written for settings that Google ignores.
func (p *planner) dropIdleSettings(d decision) {
	live := map[string]body.Object{}
	for _, backend := range body.Elements[body.Object](p.view(d.ref), "backends") {
		live[body.String(backend, "group")] = backend
	}
	for _, backend := range body.Elements[body.Object](d.want, "backends") {
		link := body.String(backend, "group")
		changes := func(field string) bool {
			return backend[field] != nil && !body.Equal(backend[field], live[link][field])
		}
		if backend["balancingMode"] == "RATE" && changes("maxUtilization") {
			p.warnNoEffect("maxUtilization", d.ref, "the balancingMode RATE ignores it")
		}
		if group := parseLink(link); !p.isScaled(group) && changes("capacityScaler") {
			if backend["capacityScaler"] != 1.0 {
				p.warnNoEffect("capacityScaler", d.ref, string(p.familyOfGroup(group))+" cannot be scaled or drained. To stop the traffic, remove the group")
			}
			restore(backend, live[link], "capacityScaler")
		}
	}
	p.dropIdleLogging(d)
}

func (p *planner) dropIdleLogging(d decision) {
	wanted, live := body.As[body.Object](d.want, "logConfig"), body.As[body.Object](p.view(d.ref), "logConfig")
	if wanted == nil || wanted["enable"] == true {
		return
	}
	for _, field := range []string{"sampleRate", "optionalMode", "optionalFields"} {
		if p.isNew(d, "logConfig."+field) {
			p.warnNoEffect(field+" in logConfig", d.ref, "logging is off without enable: true")
		}
	}
	// With logging off the API refuses the optional fields. It takes a rate, but need not store it.
	if live["enable"] == true {
		live = nil
	}
	restore(wanted, live, "optionalMode")
	restore(wanted, live, "optionalFields")
	if live != nil && live["sampleRate"] == nil {
		delete(wanted, "sampleRate")
	}
}

// restore gives a field the value that it has in live, or none.
func restore(o, live body.Object, field string) {
	if o[field] = live[field]; live[field] == nil {
		delete(o, field)
	}
}

// warnOfIdleValues looks at what a decision of any kind would write.
func (p *planner) warnOfIdleValues(d decision, said body.Object) {
	if said["cdnPolicy"] != nil && d.want["enableCDN"] != true && d.want["enableCdn"] != true && p.isNew(d, "cdnPolicy") {
		p.warnNoEffect("cdnPolicy", d.ref, "Cloud CDN is off")
	}
	if said["authorizationPolicy"] != nil && p.isNew(d, "authorizationPolicy") {
		p.warnNoEffect("authorizationPolicy", d.ref, "Google documents that it restricts nothing on a load balancer")
	}
	secrets := kinds.Of(d.ref.Kind).Secrets
	for _, path := range slices.Sorted(maps.Keys(secrets)) {
		if secrets[path] == "" && body.Get(said, path) != nil && body.Get(p.withoutKnownSecrets(d.ref, d.want), path) == nil {
			p.note("%s of %s cannot be read back, so a change to it alone has no effect. It is sent when another field of %s changes.",
				path, d.ref.Short(), path[:strings.LastIndexByte(path, '.')])
		}
	}
}

// warnOfSignedKeys reads the spec's own messages, since a part holds no output-only field.
func (p *planner) warnOfSignedKeys() {
	check := func(kind refs.Kind, name, command string, stated []string) {
		r := p.bearer(p.scoped(kind, name))
		live := body.Elements[string](p.live.resources[r], "cdnPolicy.signedUrlKeyNames")
		if len(stated) > 0 && !slices.Equal(slices.Sorted(slices.Values(stated)), slices.Sorted(slices.Values(live))) {
			p.warnNoEffect("cdnPolicy.signedUrlKeyNames", r, "the API only reports it. Use gcloud compute "+command+" add-signed-url-key and delete-signed-url-key")
		}
	}
	for _, service := range p.BackendServices {
		check(refs.BackendServices, service.GetName(), "backend-services", service.GetCdnPolicy().GetSignedUrlKeyNames())
	}
	for _, bucket := range p.BackendBuckets {
		check(refs.BackendBuckets, bucket.GetName(), "backend-buckets", bucket.GetCdnPolicy().GetSignedUrlKeyNames())
	}
}
