package acceptance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

// TestImportTellsTheTruth builds a load balancer at random and imports it. The spec must be the same from each
// rule, have an empty plan, show a change to any one field, and build the same again in an empty project.
func TestImportTellsTheTruth(t *testing.T) {
	seeded.CheckN(t, 4, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s := drawSite(t)
			s.changeFront(t)
			s.HasZone = true
			w := newWorld(t, projectSeed)
			spec := w.siteSpec(s)
			plan, err := lbplan.New(spec, w.observe(spec))
			if isEarned(err) {
				return
			}
			w.run(must(plan, err), hazardsOf(plan)...)
			if rapid.Bool().Draw(t, "made by another tool") {
				w.disown()
			}
			text := w.importFromEachRule()
			imported := must(specfile.Parse("imported.yaml", []byte(text))).Spec
			for range 20 {
				w.wantDriftShown(t, imported)
			}
			if len(imported.Certificates.Existing) > 0 {
				return // their keys cannot be read
			}
			empty := newWorld(t, seedWithoutZone)
			plan = empty.plan(imported)
			empty.run(plan, hazardsOf(plan)...)
			adopts := regexp.MustCompile(`adopt: true\n`)
			again := empty.importFromEachRule()
			if imported.Certificates.Authorization == "" { // a spec cannot state a mix of the two
				again = regexp.MustCompile(`(, |\n  )authorization: [a-z-]+`).ReplaceAllString(again, "")
			}
			if again != adopts.ReplaceAllString(text, "") {
				t.Fatalf("built from\n%s\nit is\n%s", text, again)
			}
		})
	})
}

func (w *world) importFromEachRule() string {
	rules := w.paths(func(o object) bool { return strings.Contains(fmt.Sprint(o["target"]), "Proxies") })
	text, live := w.wantImportable("projects/acme/"+slices.Min(rules)), w.observe(&lbplan.Spec{Project: "acme"})
	for _, rule := range rules {
		if other := string(must(specfile.Marshal(must(lbplan.Import("acme", "projects/acme/"+rule, live))))); other != text {
			w.Fatalf("%s gives\n%s\nand another rule gives\n%s", rule, other, text)
		}
	}
	return text
}

var driftingKinds = map[string]proto.Message{
	"backendServices": &computepb.BackendService{}, "healthChecks": &computepb.HealthCheck{}, "networkEndpointGroups": &computepb.NetworkEndpointGroup{},
	"urlMaps": &computepb.UrlMap{}, "sslPolicies": &computepb.SslPolicy{}, "targetHttpsProxies": &computepb.TargetHttpsProxy{},
	"targetHttpProxies": &computepb.TargetHttpProxy{}, "forwardingRules": &computepb.ForwardingRule{}, "addresses": &computepb.Address{},
}

// notDrift matches what nobody can edit on a live resource, what is never read back, and what has no effect alone.
var notDrift = regexp.MustCompile(`^(name|network|subnetwork|loadBalancingScheme|params\..*|externalManaged.*|.*\.(oauth2ClientSecret|accessKey)` +
	`|logConfig\.(sampleRate|optional.*)|address|addressType|prefixLength|IPAddress|ipVersion|networkTier|backendService|sslCertificates|certificateMap)$`)

// wantDriftShown changes one field of one live resource. The plan must undo that, refuse, or name what it keeps.
func (w *world) wantDriftShown(t *rapid.T, spec *lbplan.Spec) {
	var snapshot object
	must(0, json.Unmarshal(w.sim.Snapshot(), &snapshot))
	collections := slices.DeleteFunc(slices.Sorted(maps.Keys(snapshot)), func(key string) bool {
		items, _ := snapshot[key].([]any)
		return driftingKinds[path.Base(key)] == nil || len(items) == 0
	})
	collection := oneOf(t, "collection", collections...)
	items, message := snapshot[collection].([]any), driftingKinds[path.Base(collection)].ProtoReflect().New()
	all := leaves(message.Descriptor(), nil)
	i, leaf := rapid.IntRange(0, len(items)-1).Draw(t, "resource"), all[rapid.IntRange(0, len(all)-1).Draw(t, "field")]
	before, field := items[i].(object), strings.Join(jsonNames(leaf), ".")
	isUnused := before["name"] == "check" && !strings.Contains(w.dump(strings.TrimPrefix(path.Dir(collection), "projects/acme/")+"/backendServices"), "healthChecks")
	isUnscalable := field == "backends.capacityScaler" && before["healthChecks"] == nil
	isServerless := (field == "timeoutSec" || field == "portName") && before["backends"] != nil && before["healthChecks"] == nil
	if notDrift.MatchString(field) || isUnused || isUnscalable || isServerless {
		return
	}
	must(0, body.ToMessage(before, message.Interface()))
	unchanged := proto.Clone(message.Interface())
	if setLeaf(message, leaf); proto.Equal(unchanged, message.Interface()) {
		return // it had that value already
	}
	after := must(body.FromMessage(message.Interface()))
	if leaf[0].JSONName() == "description" {
		after["description"] = "sample " + body.String(before, "description")
	}
	items[i] = after
	plan, err := lbplan.New(spec, must(lbplan.ReadSnapshot(bytes.NewReader(must(json.Marshal(snapshot))))))
	if err == nil && plan.Empty() && !strings.Contains(fmt.Sprint(plan.Notes), leaf[0].JSONName()) {
		t.Fatalf("a change to %s goes unseen in %s:\n%s", field, protojson.Format(message.Interface()), plan)
	}
}

func TestImportLeavesOutBoilerplateAndFindsDomains(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone)
		w.disown()
		w.editCollections(func(c map[string][]object) {
			c["projects/acme/global/backendServices"][0]["description"] = "Managed by Terraform"
			c["projects/acme/global/addresses"][0]["labels"] = object{"goog-terraform-provisioned": "true", "team": "web"}
			const key = "projects/acme/" + entries
			c[key] = slices.DeleteFunc(c[key], func(entry object) bool { return entry["matcher"] == nil })
		})
		text := w.importFromEachRule()
		w.wantText(text, "omitted: reset", "team: web", `domains:\s.*www.example.com`, "map: shop-certs", "http: redirect")
		w.wantNoText(text, `Terraform|goog-|existing|address: \d`)
	})
}
