package provider

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// unknown works out a value that only the apply will show, or returns nil.
func (c *conversion) unknown(at place) any {
	found := c.candidates(at, c.sourceKinds(at))
	isList := at.field != nil && at.field.IsList() || at.attribute() == "rrdatas" || at.attribute() == "external_endpoints" || at.path == "sslCertificates"
	switch isOptional := len(at.steps) == 1 && (at.path == "IPAddress" || at.path == "network" || at.path == "subnetwork"); {
	case isOptional && !found.IsStated:
		return nil // Google picks it
	case len(found.kinds) > 0 && isList && (len(found.resources) > 0 || len(found.texts) > 0):
		return c.several(at, found)
	case len(found.kinds) > 0 && !isList:
		if source := c.one(at, found); source != nil {
			return c.valuesOf(source, at)[0]
		}
	}
	// With no expression, the provider computes it. Only a block that it never computes can be a dynamic one.
	mayBeDynamic := isSet[at.attribute()] || len(found.kinds) > 0 || c.Kind == refs.URLMaps && (len(at.steps) > 1 || isList)
	if found.IsStated || mayBeDynamic {
		c.doubt(at)
	} else if c.Action != tffile.Update || slices.ContainsFunc(at.steps, func(step tffile.Step) bool { return step.IsUnordered }) {
		return nil // in a set, what stood in its place may have been another block's
	}
	if isEmpty(at.previous) || at.path == view.NameField && c.Kind != refs.RecordSets {
		return nil
	}
	return c.value(at.previous, nil, at)
}

// partlyKnown works out a list of texts in which some are unknown.
func (c *conversion) partlyKnown(list []any, at place) any {
	values := lists.Filter(list, func(element any) bool { return !isEmpty(element) })
	c.known(values, at)
	found := c.candidates(at, c.sourceKinds(at))
	for range len(list) - len(values) {
		if source := c.one(at, found); source != nil {
			values = append(values, c.valuesOf(source, at)...)
		} else {
			c.doubt(at)
		}
	}
	return values
}

func (c *conversion) doubt(at place) {
	names := lists.Map(at.steps, func(step tffile.Step) string { return step.Name })
	isName := c.Kind == refs.RecordSets && at.path == view.NameField || at.attribute() == "name" && len(names) > 1
	if isName || !slices.ContainsFunc(names, func(name string) bool { return isInert[name] }) {
		c.Doubts = lists.Distinct(append(c.Doubts, strings.Join(names, ".")))
	}
}

// sourceKinds returns the kinds of resource that can give the value at a place.
func (c *conversion) sourceKinds(at place) []refs.Kind {
	recordType := body.String(c.After, "type")
	switch name := at.attribute(); {
	case at.path == "IPAddress":
		return []refs.Kind{refs.Addresses, refs.ForwardingRules}
	case name == "network_url":
		return []refs.Kind{refs.Networks}
	case c.Kind != refs.RecordSets:
		return c.kindsAt(at)
	case (recordType == "A" || recordType == "AAAA") && (name == "rrdatas" || name == "ip_address" || name == "external_endpoints"):
		return []refs.Kind{refs.Addresses, refs.ForwardingRules}
	case recordType == "NS" && name == "rrdatas":
		return []refs.Kind{refs.ManagedZones}
	case (recordType == "" || recordType == "CNAME") && len(at.steps) == 1 && name != "ttl":
		return []refs.Kind{refs.DNSAuthorizations}
	}
	return nil
}

// valuesOf returns what a source gives to a place. It is never empty.
func (c *conversion) valuesOf(source *Resource, at place) []any {
	c.Sources = append(c.Sources, source)
	switch v := source.New; {
	case source.Kind == refs.Addresses || source.Kind == refs.ForwardingRules:
		return []any{v.ip()}
	case source.Kind == refs.ManagedZones && len(view.Zone(v.Content).NameServers()) > 0:
		return body.List(view.Zone(v.Content).NameServers())
	case source.Kind == refs.ManagedZones:
		return []any{"ns." + v.Ref.Name + ".invalid."}
	case c.Kind == refs.RecordSets && source.Kind == refs.DNSAuthorizations:
		field := map[string]string{"name": "name", "type": "type", "rrdatas": "data"}[at.attribute()]
		return []any{body.String(v.Content, "dnsResourceRecord."+field)}
	}
	return []any{c.spell(source.New.Ref, at)}
}

// spell returns a reference as the provider sends it.
func (c *conversion) spell(target refs.Ref, at place) string {
	if c.isNew && at.attribute() == computeCertificates && target.Kind == refs.Certificates && !slices.Contains(Targets(c.Old), target) {
		c.Misplaced = append(c.Misplaced, target)
		target = refs.Ref{Project: c.ref.Project, Region: c.ref.Region, Kind: refs.SSLCertificates, Name: target.Name}
	}
	return view.Spell(c.Kind, target)
}

// candidates are what an unknown value may be made of.
type candidates struct {
	tffile.Sources
	kinds     []refs.Kind
	resources []*Resource // of those kinds
	texts     []any       // known values that fit
	// mayChoose says that it also depends on a variable which is none of these, and so may pick among them.
	mayChoose bool
	// hasStranger says that part of it comes from a new resource which safelb does not know.
	hasStranger bool
}

func (c *conversion) candidates(at place, allowed []refs.Kind) candidates {
	found := candidates{Sources: c.Instance.Sources(at.steps), kinds: allowed}
	if len(allowed) == 0 {
		return found
	}
	texts := found.Values
	for _, attribute := range found.Attributes {
		for _, instance := range attribute.Of {
			if r := c.byInstance[instance]; r == nil {
				texts = tffile.AppendTexts(texts, instance.After[attribute.Name])
				found.hasStranger = found.hasStranger || instance.Unknown[attribute.Name] == true
			} else if slices.Contains(allowed, r.Kind) {
				found.resources = append(found.resources, r)
			}
		}
	}
	for _, text := range texts {
		if value, fits := c.fit(text, at, allowed); fits {
			found.texts = append(found.texts, value)
		}
	}
	found.mayChoose = slices.ContainsFunc(found.Singles, func(text string) bool {
		isKey := slices.ContainsFunc(found.resources, func(r *Resource) bool { return r.Key == text })
		return !isKey && !strings.Contains(text, "/")
	})
	if found.IsHidden {
		found.resources = append(found.resources, c.hidden(allowed)...)
	}
	if len(found.resources) > 1 {
		found.resources = lists.Distinct(found.resources)
	}
	return found
}

// fit returns a known text as a value for a place, if it can be one.
func (c *conversion) fit(text string, at place, allowed []refs.Kind) (_ any, fits bool) {
	if ip := view.ParseIP(text); allowed[0] == refs.Addresses {
		return ip.String(), ip.IsValid()
	}
	if target := c.resolve(text, allowed); strings.Contains(text, "/") && slices.Contains(allowed, target.Kind) {
		return c.spell(target, at), true
	}
	return nil, false
}

// hidden returns the resources that a local or a dynamic block may refer to.
func (c *conversion) hidden(allowed []refs.Kind) (found []*Resource) {
	for _, kind := range allowed {
		// Where there is one of each for every domain, those with one key go together.
		pool := c.byKind[kind]
		if twins := c.byKey[instanceKey{kind, c.Module, c.Key}]; c.Key != "" && len(twins) > 0 && kind.Service() == refs.CertificateManager && c.Kind != refs.TargetHTTPSProxies {
			pool = twins
		}
		for _, r := range pool {
			// Where it has no instance yet, the file does not say what it depends on.
			mayDepend := len(c.DependsOn) == 0 || c.DependsOnBlockOf(r.Instance)
			if r != c.Resource && r.Action != tffile.Delete && mayDepend && r.IsRelevant() {
				found = append(found, r)
			}
		}
	}
	if len(c.DependsOn) == 0 {
		found = prefer(found, func(r *Resource) bool { return r.Module == c.Module })
	}
	return found
}

// prefer returns those that pass a test, or all if none does.
func prefer(all []*Resource, passes func(*Resource) bool) []*Resource {
	if len(all) < 2 {
		return all
	}
	if some := lists.Filter(all, passes); len(some) > 0 {
		return some
	}
	return all
}

// one returns the source of a single value, or nil. As the value is unknown, that is a resource which is created.
func (c *conversion) one(at place, found candidates) *Resource {
	options := lists.Filter(found.resources, func(r *Resource) bool { return r.Action.Creates() })
	if len(options) == 0 && !found.IsHidden && !found.hasStranger {
		options = found.resources // such as a group that an update makes anew, or the name of one that stays
	}
	if len(options) > 1 {
		options = c.likeliest(at, options, found.kinds)
	}
	if len(options) == 0 {
		return nil
	}
	// A record takes its name, type and data from one source.
	c.taken[options[0]] = c.Kind != refs.RecordSets
	return options[0]
}

// likeliest narrows down several sources, and notes if that takes a guess.
func (c *conversion) likeliest(at place, options []*Resource, allowed []refs.Kind) []*Resource {
	previous, _ := at.previous.(string)
	was := c.resolve(previous, allowed)
	options = prefer(options, func(r *Resource) bool {
		return r.New.Ref.Region == c.ref.Region || r.Kind == refs.NetworkEndpointGroups
	})
	options = prefer(options, func(r *Resource) bool {
		return r.Old.Exists() && (r.Old.Ref == was || r.Old.ip() == previous && previous != "")
	})
	options = prefer(options, func(r *Resource) bool { return r.Kind != refs.ForwardingRules })
	options = prefer(options, c.isForSameName)
	c.IsGuessed = c.IsGuessed || len(options) > 1
	options = prefer(options, func(r *Resource) bool { return r.Key == c.Key })
	return prefer(options, func(r *Resource) bool { return !c.taken[r] })
}

// isForSameName reports whether a certificate is for an entry's host, or an authorization for a certificate's domain.
func (c *conversion) isForSameName(source *Resource) bool {
	namesOf := func(r *Resource) []string {
		names := []string{body.String(r.After, "hostname"), body.String(r.After, "domain")}
		for _, managed := range body.Elements[body.Object](r.After, "managed") {
			names = append(names, body.Elements[string](managed, "domains")...)
		}
		return lists.OnlyIn(names, []string{""})
	}
	theirs := namesOf(source)
	return slices.ContainsFunc(namesOf(c.Resource), func(name string) bool {
		return slices.ContainsFunc(theirs, func(their string) bool { return certset.Covers(their, name) || their == certset.Base(name) })
	})
}

// several returns a list that is unknown as a whole, as one new element makes it.
func (c *conversion) several(at place, found candidates) any {
	sources := found.resources
	isSingle := at.path == "healthChecks" || c.Kind == refs.RecordSets && found.kinds[0] != refs.Addresses
	if source := c.pickAmongLike(at, found, isSingle); source != nil {
		sources = []*Resource{source}
	} else if c.Kind.Service() == refs.CertificateManager {
		sources = prefer(sources, c.isForSameName)
	}
	// Nothing narrows down what a local gives to a resource that is not in the state yet.
	if found.IsHidden && len(c.DependsOn) == 0 && len(sources) > 1 {
		sources = prefer(sources, func(r *Resource) bool { return r.New.Ref.Region == c.ref.Region })
		sources = prefer(sources, func(r *Resource) bool {
			return (r.Kind == refs.SSLCertificates) == (at.attribute() == computeCertificates)
		})
		if len(sources) > 1 {
			c.IsGuessed = true
			c.doubt(at)
		}
	}
	values := slices.Clone(found.texts)
	if marks, _ := c.SensitiveAfter.(body.Object); strings.Contains(body.Text(marks[at.steps[0].Name]), "true") {
		c.Secrets = tffile.AppendTexts(c.Secrets, values)
	}
	for _, source := range sources {
		values = append(values, c.valuesOf(source, at)...)
	}
	if found.hasStranger {
		c.doubt(at)
	}
	old, _ := at.previous.([]any)
	for _, element := range old {
		if text, isText := element.(string); isText && !isSingle {
			values = append(values, c.formerElement(text, values, at, found)...)
		}
	}
	return lists.Distinct(values)
}

// pickAmongLike returns the one source of a list that takes one, or of a record that could have any
// of a resource's instances. Otherwise it returns nil.
func (c *conversion) pickAmongLike(at place, found candidates, isSingle bool) *Resource {
	isOneResource := len(found.resources) > 1 && (found.IsHidden || len(found.Attributes) == 1)
	if !isSingle && (c.Kind != refs.RecordSets || !isOneResource) {
		return nil
	}
	if old, _ := at.previous.([]any); len(old) == 1 {
		at.previous = old[0]
	} else if len(old) > 1 {
		return nil
	}
	if found.kinds[0] == refs.Addresses {
		found.resources = prefer(found.resources, func(r *Resource) bool { return view.ParseIP(r.New.ip()).Is6() == (c.After["type"] == "AAAA") })
	}
	return c.one(at, found)
}

// formerElement returns an element of the old list if it may stay although nothing refers to it, and
// notes a doubt wherever the file cannot show whether it stays.
func (c *conversion) formerElement(text string, values []any, at place, found candidates) []any {
	key, value := text, any(text)
	if target := c.resolve(text, c.kindsAt(at)); !target.IsZero() {
		key, value = target.String(), view.Spell(c.Kind, target)
	}
	isSource := func(r *Resource) bool { return c.DependsOnBlockOf(r.Instance) || r.Action.Deletes() }
	switch {
	case slices.Contains(found.texts, value):
	case slices.Contains(values, value):
		// A condition may leave it out, or it may be relevant only to another resource.
		isPicked := slices.ContainsFunc(found.Attributes, func(a tffile.Attribute) bool { return a.MayBePicked })
		mayBeLeftOut := found.mayChoose && len(found.Attributes) > 1 || found.IsHidden && c.changing[key] > 1
		isSure := slices.ContainsFunc(found.Attributes, func(a tffile.Attribute) bool {
			return a.IsUnconditional && len(a.Of) == 1 && slices.Contains(c.byOld[key], c.byInstance[a.Of[0]])
		})
		if !isSure && (isPicked || mayBeLeftOut) {
			c.doubt(at)
		}
	case !slices.ContainsFunc(c.byOld[key], isSource):
		c.doubt(at) // it came from no resource, so it may be a literal, which the file leaves out
		return []any{value}
	}
	return nil
}
