package terraform

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/terraform/provider"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/refs"
)

// Handover is what it takes to move a state's load balancers from Terraform to safelb.
type Handover struct {
	// Specs has one for each load balancer, each under its own name.
	Specs []*lbplan.Spec
	// Removed holds the removed blocks, in HCL, that have Terraform forget what the specs describe.
	Removed []string
	// Forget holds the addresses to give to "terraform state rm". A removed block cannot name
	// them, since other instances of their resources stay.
	Forget []string
	// Notes say what is left out, and why.
	Notes []string
}

// Import reads a state, as "terraform show -json" prints it or as terraform.tfstate holds it.
func Import(state io.Reader) (*Handover, error) {
	file, err := tffile.ReadState(state)
	if err != nil {
		return nil, err
	}
	im := importer{byRef: map[refs.Ref]*provider.Resource{}, children: map[refs.Ref][]refs.Ref{}, taken: map[refs.Ref]bool{}}
	all := provider.Read(file)
	for _, r := range all {
		im.add(r)
	}
	for _, rule := range im.live.List(refs.ForwardingRules) {
		if r := im.byRef[rule]; r != nil && !im.taken[rule] && !r.IsData && view.IsProxy(view.Rule(r.Old.Content).Target()) {
			im.importBehind(r)
		}
	}
	if len(im.Specs) == 0 {
		return nil, errors.New(strings.Join(append(im.Notes, "the state has no Application Load Balancer that can be imported"), "\n"))
	}
	im.letGo(all)
	return &im.Handover, nil
}

type importer struct {
	Handover
	live     lbplan.State
	byRef    map[refs.Ref]*provider.Resource
	children map[refs.Ref][]refs.Ref // a map's entries, and a group's endpoints
	taken    map[refs.Ref]bool       // what the specs describe
}

func (im *importer) add(r *provider.Resource) {
	ref, item := r.Old.Ref, r.Old.Content
	if !r.Old.Exists() || r.IsDeposed || ref.Kind.Service() == refs.DNS {
		return
	}
	if ref.Kind == refs.NetworkEndpoints {
		item = map[string]any{"networkEndpoint": item}
	}
	// What cannot be added is there already, from a data source, or is damaged. The importer then misses it.
	_ = im.live.Add(ref.Collection(), item)
	if other := im.byRef[ref]; other == nil || other.IsData {
		im.byRef[ref], im.children[ref.Container()] = r, append(im.children[ref.Container()], ref)
	}
}

func (im *importer) importBehind(rule *provider.Resource) {
	const wayOut = " Use safelb import, which reads the live load balancer."
	proxy := im.byRef[view.Rule(rule.Old.Content).Target()]
	if proxy == nil || im.byRef[view.Proxy(proxy.Old.Content).URLMap()] == nil {
		im.Notes = append(im.Notes, rule.Address+" is left out, as its proxy or URL map is not in the state."+wayOut)
		return
	}
	spec, err := lbplan.Import(rule.Old.Ref.Project, rule.Old.Ref.String(), &im.live)
	var text []byte
	if err == nil {
		text, err = specfile.Marshal(spec)
	}
	if err == nil {
		// Terraform must not let go of what no plan could take over.
		_, err = specfile.Reader{}.Parse("", text)
	}
	if err != nil {
		im.Notes = append(im.Notes, rule.Address+" is left out, as no spec can be made of it."+wayOut) // the error may hold a secret
		return
	}
	described := im.described(spec, rule.Old.Ref)
	for _, ref := range described {
		// The spec would either hold the value or, when applied, clear it.
		if r := im.byRef[ref]; len(r.Secrets) > 0 && isShown(r.Secrets, string(text)) {
			im.Notes = append(im.Notes, rule.Address+" is left out, as "+r.Address+" has a sensitive value, which its spec would show."+wayOut)
			return
		}
	}
	for name, n := spec.Name, 2; slices.ContainsFunc(im.Specs, func(other *lbplan.Spec) bool { return other.Name == spec.Name }); n++ {
		spec.Name = fmt.Sprintf("%s-%d", strings.TrimRight(naming.Shorten(name, naming.MaxOwner-len("-999")), "-"), n)
	}
	for _, ref := range described {
		im.taken[ref] = true
	}
	im.Specs = append(im.Specs, spec)
}

// isShown looks at each line of a secret, as YAML may fold or escape the whole.
func isShown(secrets []string, text string) bool {
	isPlain := func(r rune) bool { return r > ' ' && r < 0x7f && r != '"' && r != '\'' && r != '\\' }
	text = strings.ToLower(text)
	return slices.ContainsFunc(secrets, func(secret string) bool {
		pieces := strings.FieldsFunc(strings.ToLower(secret), func(r rune) bool { return !isPlain(r) })
		return !slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(text, strings.TrimSuffix(piece, ".")) })
	})
}

// described returns the resources in the state that a spec defines, and does not only refer to.
func (im *importer) described(spec *lbplan.Spec, rule refs.Ref) (found []refs.Ref) {
	names := map[refs.Kind][]string{
		refs.URLMaps: {spec.URLMap.GetName(), spec.HTTPURLMap.GetName()}, refs.SSLPolicies: {spec.SSLPolicy.GetName()},
		refs.TargetHTTPSProxies: {spec.HTTPSProxy.GetName()}, refs.TargetHTTPProxies: {spec.HTTPProxy.GetName()},
		refs.BackendServices: lists.Map(spec.BackendServices, nameOf), refs.BackendBuckets: lists.Map(spec.BackendBuckets, nameOf),
		refs.HealthChecks: lists.Map(spec.HealthChecks, nameOf),
	}
	for _, group := range spec.NetworkEndpointGroups {
		names[refs.NetworkEndpointGroups] = append(names[refs.NetworkEndpointGroups], group.Group.GetName())
	}
	queue := []refs.Ref{rule}
	for _, f := range spec.Frontends {
		names[refs.ForwardingRules] = append(names[refs.ForwardingRules], f.HTTPS.GetName(), f.HTTP.GetName())
		names[refs.TargetHTTPSProxies] = append(names[refs.TargetHTTPSProxies], f.HTTPSProxy.GetName())
		names[refs.SSLPolicies] = append(names[refs.SSLPolicies], f.SSLPolicy.GetName())
		queue = append(queue, rule.Named(f.HTTPS.GetName()), rule.Named(f.HTTP.GetName()))
		if address := rule.Named(f.Address.GetName()); f.Address != nil {
			address.Kind = refs.Addresses
			names[refs.Addresses], queue = append(names[refs.Addresses], address.Name), append(queue, address)
		}
	}
	if spec.HTTP == lbplan.Redirect {
		plain := im.byRef[refs.Ref{Project: rule.Project, Region: spec.Region, Kind: refs.TargetHTTPProxies, Name: spec.HTTPProxy.GetName()}]
		if plain != nil {
			names[refs.URLMaps] = append(names[refs.URLMaps], view.Proxy(plain.Old.Content).URLMap().Name)
		}
	}
	for seen := map[refs.Ref]bool{}; len(queue) > 0; queue = queue[1:] {
		ref := queue[0]
		// Certificates that stand for the domains come with them, and endpoints with their group.
		isOfDomains := spec.Domains != nil && (ref.Kind == refs.SSLCertificates || ref.Kind.Service() == refs.CertificateManager)
		isDefined := isOfDomains || ref.Kind == refs.NetworkEndpoints || slices.Contains(names[ref.Kind], ref.Name)
		if r := im.byRef[ref]; r != nil && !seen[ref] && isDefined && ref.Project == rule.Project {
			seen[ref], found = true, append(found, ref)
			queue = append(append(queue, provider.Targets(r.Old)...), im.children[ref]...)
		}
	}
	return found
}

func nameOf[M interface{ GetName() string }](m M) string { return m.GetName() }

// letGo says how Terraform is to forget what the specs describe.
func (im *importer) letGo(all []*provider.Resource) {
	isTaken := func(r *provider.Resource) bool { return im.taken[r.Old.Ref] }
	managed := lists.Filter(all, func(r *provider.Resource) bool { return !r.IsData })
	removed := map[string]bool{}
	for _, instances := range lists.Group(managed, func(r *provider.Resource) string { return r.Block }) {
		taken := lists.Filter(instances, isTaken)
		if removed[instances[0].Block] = len(taken) == len(instances); len(taken) == len(instances) {
			im.Removed = append(im.Removed, tffile.RemovedBlock(instances[0].Block))
		} else {
			im.Forget = append(im.Forget, lists.Map(taken, func(r *provider.Resource) string { return r.Address })...)
		}
	}
	slices.Sort(im.Removed)
	staying := lists.Filter(managed, func(r *provider.Resource) bool {
		return !isTaken(r) && slices.ContainsFunc(r.DependsOn, func(block string) bool { return removed[block] })
	})
	if len(staying) > 0 {
		blocks := lists.Distinct(lists.Map(staying, func(r *provider.Resource) string { return r.Block }))
		im.Notes = append(im.Notes, "These stay in Terraform, and refer to what it lets go. Give them the values, or data sources: "+strings.Join(blocks, ", ")+".")
	}
}
