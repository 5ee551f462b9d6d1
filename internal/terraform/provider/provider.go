// Package provider turns the resources of Terraform's Google provider into the API's.
//
// A plan or a state goes in. Out comes a [Resource] for each instance of a kind that safelb
// knows, with the API's JSON before and after. Attributes find their fields by the descriptors of
// Google's messages, and types.go lists the few names that differ.
//
// A value that is unknown until apply is worked out from what its expression refers to. A new
// resource's name and address get stand-ins, so that what refers to it can be matched up. Where
// the file leaves a choice, the resource says so. No write-only secret is copied.
package provider

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/refs"
)

// Resource is an instance in the API's terms.
type Resource struct {
	*tffile.Instance
	resourceType

	// Old and New are zero where it does not exist.
	Old, New Version

	// Doubts are the attributes whose new value the file does not settle. New has the harmless choice.
	Doubts []string
	// IsGuessed says that a reference in New may be to another of the new resources.
	IsGuessed bool
	// Misplaced are the Certificate Manager certificates in ssl_certificates. The provider
	// sends the Compute certificate of the same name in the place of each, and so does New.
	Misplaced []refs.Ref
	// Sources are the resources that its unknown values come from.
	Sources []*Resource
	// Secrets are the values that Terraform marks as sensitive, and that Old or New may hold.
	Secrets []string
}

// Version is a resource at one time. A record set's name is its owner and its type.
type Version struct {
	Ref     refs.Ref
	Content body.Object
}

// Exists reports whether there is such a version.
func (v Version) Exists() bool { return v.Content != nil }

// IsForced reports whether a zone is emptied before it is deleted.
func (r *Resource) IsForced() bool { return r.Before["force_destroy"] == true }

// IsUndeletable reports whether the provider is told to refuse its deletion.
func (r *Resource) IsUndeletable() bool {
	return r.Before["deletion_policy"] == "PREVENT" || r.Before["deletion_protection"] == true
}

// IsAbandoned reports whether the provider is told to leave the old object as it is, in place of deleting it.
func (r *Resource) IsAbandoned() bool { return r.Before["deletion_policy"] == "ABANDON" }

// A reader holds the resources of one file while they are worked out.
type reader struct {
	byInstance map[*tffile.Instance]*Resource
	byKind     map[refs.Kind][]*Resource
	byKey      map[instanceKey][]*Resource
	byOld      map[string][]*Resource // by their references and addresses, as they were
	changing   map[string]int         // how many of those that change referred to each
	standIns   int

	project, region string // of the first resource that has one
}

type instanceKey struct {
	kind        refs.Kind
	module, key string
}

// Read returns the resources of a file, each kind after those that give it values.
func Read(file *tffile.File) (all []*Resource) {
	rd := &reader{
		byInstance: map[*tffile.Instance]*Resource{}, byKind: map[refs.Kind][]*Resource{}, byKey: map[instanceKey][]*Resource{},
		byOld: map[string][]*Resource{}, changing: map[string]int{},
	}
	var unread []*Resource
	for _, i := range file.Instances {
		t, isKnown := typeOf(i.Type)
		if r := (&Resource{Instance: i, resourceType: t}); isKnown && i.IsData && i.Before == nil {
			unread = append(unread, r)
		} else if isKnown {
			all, rd.byInstance[i], rd.byKind[t.Kind] = append(all, r), r, append(rd.byKind[t.Kind], r)
			key := instanceKey{t.Kind, i.Module, i.Key}
			rd.byKey[key] = append(rd.byKey[key], r)
			rd.project = cmp.Or(rd.project, body.String(i.Before, "project"), body.String(i.After, "project"))
			rd.region = cmp.Or(rd.region, body.String(i.Before, "region"), body.String(i.After, "region"))
		}
	}
	slices.SortStableFunc(all, func(a, b *Resource) int { return rank(a.Kind) - rank(b.Kind) })
	for _, r := range all {
		rd.readOld(r)
	}
	for _, r := range all {
		if r.New = r.Old; r.Action.Creates() || r.Action == tffile.Update && !r.Old.Exists() {
			r.New = Version{Ref: rd.locate(r, r.After)}
		} else if r.Action == tffile.Delete {
			r.New = Version{}
		}
	}
	for _, r := range unread {
		rd.identify(r)
	}
	for _, r := range all {
		if r.Action != tffile.Keep && r.Action != tffile.Delete {
			rd.readNew(r)
		}
	}
	return all
}

// identify finds what a data source will show that is read only during the apply, if its name is known.
func (rd *reader) identify(data *Resource) {
	if body.String(data.After, "name") == "" {
		return
	}
	data.New.Ref = rd.locate(data, data.After)
	if i := slices.IndexFunc(rd.byKind[data.Kind], func(r *Resource) bool { return r.New.Ref == data.New.Ref }); i >= 0 {
		rd.byInstance[data.Instance] = rd.byKind[data.Kind][i]
	} else if rank(data.Kind) > 0 && data.Kind != refs.ManagedZones { // of the others, more than the reference is asked for
		rd.byInstance[data.Instance] = data
	}
}

// rank puts first the kinds whose output is another's input.
func rank(kind refs.Kind) int {
	return -slices.Index([]refs.Kind{refs.DNSAuthorizations, refs.ForwardingRules, refs.Addresses}, kind)
}

func (rd *reader) readOld(r *Resource) {
	r.Secrets = secretsIn(secretsIn(nil, r.Before, r.SensitiveBefore), r.After, r.SensitiveAfter)
	if r.Before == nil {
		return
	}
	c := &conversion{reader: rd, Resource: r, ref: rd.locate(r, r.Before)}
	r.Old = c.run(r.Before, nil)
	for _, key := range []string{r.Old.Ref.String(), r.Old.ip()} {
		rd.byOld[key] = append(rd.byOld[key], r)
	}
	if r.Action != tffile.Keep {
		for _, target := range Targets(r.Old) {
			rd.changing[target.String()]++
		}
	}
}

func (rd *reader) readNew(r *Resource) {
	c := &conversion{reader: rd, Resource: r, ref: r.New.Ref, isNew: true, taken: map[*Resource]bool{}}
	r.New = c.run(r.After, r.Unknown)
}

// locate returns the reference of an instance with some values. That of a record set or an
// endpoint is completed once its content is known.
func (rd *reader) locate(r *Resource, values body.Object) refs.Ref {
	setting := func(name, old, common string) string {
		return path.Base(cmp.Or(body.String(values, name), r.ProviderSetting(name), old, common, "unknown-"+name))
	}
	ref := refs.Ref{Kind: r.Kind, Name: body.String(values, "name"), Project: setting("project", r.Old.Ref.Project, rd.project)}
	switch r.scope {
	case regional:
		ref.Region = setting("region", r.Old.Ref.Region, rd.region)
	case zonal:
		ref.Zone = setting("zone", r.Old.Ref.Zone, "")
	case located:
		if location := body.String(values, "location"); location != "global" {
			ref.Region = location
		}
	}
	if ref.Name == "" {
		ref.Name = rd.standInName(r)
	}
	return ref
}

const standInSuffix = "-known-after-apply-"

func (rd *reader) standInName(r *Resource) string {
	rd.standIns++
	label := strings.Map(func(c rune) rune {
		if c >= 'a' && c <= 'z' || c >= '0' && c <= '9' {
			return c
		}
		return '-'
	}, strings.ToLower(r.Name))
	if label = strings.Trim(label[:min(len(label), 30)], "-"); !naming.IsValid(label) {
		label = "name"
	}
	return label + standInSuffix + strconv.Itoa(rd.standIns)
}

// RecordRef returns the reference that a record set has here.
func RecordRef(zone refs.Ref, name, recordType string) refs.Ref {
	return zone.Children(refs.RecordSets).Named(hostname.Fold(name) + " " + recordType)
}

// secretsIn appends the text of what a mask marks, but for the attributes that are never copied or shown.
func secretsIn(secrets []string, value, mask any) []string {
	if mask == nil || mask == false {
		return secrets
	}
	switch value := value.(type) {
	case body.Object:
		masks, _ := mask.(body.Object)
		if mask == true {
			for name, inner := range value {
				if !isWriteOnly[name] {
					secrets = secretsIn(secrets, inner, mask)
				}
			}
		}
		for name, inner := range masks {
			if !isWriteOnly[name] && !isChain[name] {
				secrets = secretsIn(secrets, value[name], inner)
			}
		}
	case []any:
		masks, isList := mask.([]any)
		for i, element := range value {
			if !isList {
				secrets = secretsIn(secrets, element, mask)
			} else if i < len(masks) {
				secrets = secretsIn(secrets, element, masks[i])
			}
		}
	case string:
		if mask == true && value != "" {
			secrets = append(secrets, value)
		}
	case float64:
		if mask == true && value != 0 { // which is a number that is not set
			secrets = append(secrets, body.Text(value))
		}
	}
	return secrets
}
