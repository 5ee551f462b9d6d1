package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/exposure"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// quoted returns a text, or a list of texts, as an HCL literal.
func quoted(v any) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{", `","`, `", "`).Replace(body.Text(v))
}

// local returns what the expressions of its module call an instance.
func local(r *resource) string { return strings.TrimPrefix(r.Address, r.Module+".") }

// beside advises to make a second resource, and to delete the first only in a later apply.
func beside(r *resource, text string) Advice {
	name := cmp.Or(r.New.Ref.Name, r.Old.Ref.Name)
	if name == r.Old.Ref.Name {
		name += "-2"
	}
	return Advice{Text: text, HCL: fmt.Sprintf("# Keep %s as it is, and add:\nresource %q %q {\n  name = %s\n  # the new settings\n}", local(r), r.Type, r.Name+"_2", quoted(name))}
}

const inTwoApplies = "Add its successor as a second resource, and refer to that. Delete the old one in another apply, at least 15 minutes later."

func adviseInUse(r, user *resource, letsGo bool) Advice {
	switch {
	case r.Action == tffile.Delete && letsGo:
		return Advice{Text: "Keep " + r.Address + " in this apply, in which " + user.Address + " lets go of it. Delete it in another, at least 15 minutes later."}
	case r.Action == tffile.Delete:
		return Advice{Text: "Keep " + r.Address + ", or first take it out of " + user.Address + " in an apply of its own."}
	case isCertificate(r.Old.Ref) && view.Certificate(r.New.Content).IsManaged():
		return adviseCertificate(r)
	case r.Kind == refs.Addresses:
		return adviseFrontend(r)
	}
	return beside(r, inTwoApplies)
}

func adviseTaken(r, holder *resource) Advice {
	switch {
	case r != holder:
		return Advice{Text: "Change " + holder.Address + " in place of adding another, or give the new one a name and a place of its own."}
	case r.Kind == refs.ForwardingRules:
		return adviseFrontend(r)
	}
	return adviseInUse(r, r, false)
}

func adviseMove(from, to *resource) Advice {
	if from.Type != to.Type || from.Old.Ref != to.New.Ref {
		return Advice{Text: "Keep " + from.Address + " under its present name, and change it in place."}
	}
	return Advice{Text: "Tell Terraform that it is the same resource.", HCL: fmt.Sprintf("moved {\n  from = %s\n  to   = %s\n}", from.Address, to.Address)}
}

func adviseReference(user, used *resource) Advice {
	return Advice{Text: "In " + user.Address + ", refer to " + used.Address + " by its id, so that Terraform knows the order."}
}

func adviseMisplaced(proxy *resource, t routes.Type) Advice {
	if t != "" && !lbtype.IsEdge(t) || !proxy.New.Ref.IsGlobal() {
		return Advice{Text: "Use the attribute for that kind of certificate.", HCL: "certificate_manager_certificates = [google_certificate_manager_certificate.NAME.id]"}
	}
	return Advice{
		Text: "This load balancer takes it through a certificate map, with an entry for each name. Keep ssl_certificates as it was until the map has been attached for 30 minutes.",
		HCL:  `certificate_map = "//certificatemanager.googleapis.com/${google_certificate_manager_certificate_map.NAME.id}"`,
	}
}

func adviseInvalid(r *resource, p report.Problem) Advice {
	switch {
	case errors.Is(p.Cause, errOutOfOrder):
		return Advice{
			Text: "Write the route_rules by rising priority. A dynamic block goes by its keys, so key it by the priority.",
			HCL:  "dynamic \"route_rules\" {\n  for_each = { for rule in local.rules : format(\"%010d\", rule.priority) => rule }\n  # content as before\n}",
		}
	case errors.Is(p.Cause, errLinkAsIP):
		return Advice{Text: "Take the value from the address itself.", HCL: "rrdatas = [google_compute_global_address.NAME.address]"}
	case errors.Is(p.Cause, errListBeforeMap):
		return Advice{Text: adviceByGap[exposure.NewMap]}
	case errors.Is(p.Cause, errMigration):
		attribute := "external_managed_migration_state"
		if r.Kind == refs.ForwardingRules {
			attribute = "external_managed_backend_bucket_migration_state"
		}
		return Advice{
			Text: "Migrate in three applies, six minutes apart: PREPARE, then TEST_ALL_TRAFFIC, then the scheme. Do the backend services before the rules.",
			HCL:  "load_balancing_scheme = \"EXTERNAL\"\n" + attribute + " = \"PREPARE\"",
		}
	}
	return Advice{Text: "Correct " + r.Address + " before you apply."}
}

// adviseCertificate is for a managed certificate that takes the place of one which serves.
func adviseCertificate(r *resource) Advice {
	names := view.Certificate(r.New.Content).Names()
	added := lists.OnlyIn(names, view.Certificate(r.Old.Content).Names())
	if !r.Old.Exists() || !isCertificate(r.New.Ref) {
		return Advice{Text: "Attach the new certificate beside the one that serves. Take the old one away in another apply, 30 minutes after the new one is ACTIVE."}
	}
	text := "Leave this certificate as it is, and attach a second one beside it for the new names."
	if len(added) == 0 {
		added, text = names, "Attach a second certificate beside this one. Take this one away in another apply, 30 minutes after the new one is ACTIVE."
	}
	more, use := "", fmt.Sprintf("# On the proxy:\nssl_certificates = [%s.id, %s.%s_2.id]", local(r), r.Type, r.Name)
	if r.Kind == refs.Certificates {
		more, use = "\n    # with their dns_authorizations", "# Add it to the entries of those names, or to certificate_manager_certificates."
	}
	return Advice{Text: text, HCL: fmt.Sprintf("resource %q %q {\n  name = %s\n  managed {\n    domains = %s%s\n  }\n}\n%s",
		r.Type, r.Name+"_2", quoted(r.Old.Ref.Name+"-2"), quoted(added), more, use)}
}

func adviseFrontend(r *resource) Advice {
	return beside(r, "No order of calls replaces a rule, or its address, without a gap. Add a second address with rules of its own, and point the records there "+
		"10 minutes later. Delete the old rules and address once the records' TTL has passed.")
}

var adviceByKind = map[hazard.Kind]string{
	hazard.DropsDomain:      "If the name is meant to go, check that its logs show no traffic. Otherwise keep its record and its certificate.",
	hazard.WeakensSecurity:  "Keep the protection, or give it to whatever takes the requests, in an earlier apply.",
	hazard.DNSSECOff:        "Keep the zone signed until the parent's DS record has been gone for its TTL.",
	hazard.OverwritesRecord: "Put all the values in the one record set that exists.",
	hazard.Outage:           "Make the new way ready in an apply of its own, and send requests there afterwards.",
	hazard.Unproven:         "Check that before you apply.",
}

var adviceByGap = map[exposure.Gap]string{
	exposure.NewMap:         "Once the map's certificates are ACTIVE, attach it and keep ssl_certificates as it is. Empty that list in another apply, 30 minutes later.",
	exposure.Unloaded:       "Keep each entry under its name, and change its certificates in place. Point a name at a proxy only 15 minutes after that has its certificate.",
	exposure.UnprobedGroups: "Add the new backend blocks beside the old ones. Remove the old ones in another apply, once the new groups are healthy.",
	exposure.NoEndpoints:    "Make a second group with the new endpoints, and switch the service to it. Delete the old one in another apply.",
	exposure.Unknown:        "Create the new resources first, with terraform apply -target. The next plan then shows the value, and can be checked.",
}

func (a *apply) adviseHarm(h exposure.Harm, r *resource) Advice {
	switch {
	case h.Gap == exposure.Unissued && r.Kind == refs.RecordSets, h.Gap == exposure.NewRule && !r.Old.Exists():
		return Advice{Text: "Leave the records as they are in this apply. Change them once the new rule has existed for 10 minutes, and the certificate has been ACTIVE for 30. " +
			"With a DNS authorization, a certificate is issued before its name points here."}
	case h.Gap == exposure.Unissued:
		return adviseCertificate(r)
	case h.Gap == exposure.NewRule, h.Gap == exposure.NoRule && r.Action != tffile.Delete:
		return adviseFrontend(r)
	case h.Gap == exposure.NoRule:
		return Advice{Text: "Keep " + r.Address + " until no record has led to it for a whole TTL, and its logs show no requests."}
	case h.Gap == exposure.DeletedEarly && r.Action == tffile.Delete:
		return Advice{Text: "Keep " + r.Address + " in this apply. Delete it in another, at least 15 minutes later."}
	case h.Gap == exposure.DeletedEarly:
		return beside(r, inTwoApplies)
	case h.Gap == exposure.ColdBackend:
		return adviseWarmUp(r)
	case h.Gap == exposure.NoRecord:
		return a.adviseRecord(r)
	case h.Gap == exposure.Untried:
		return a.adviseTrial(a.planned.byRef[h.Causes[len(h.Causes)-1]])
	case h.Kind == hazard.ReleasesAddress || h.Kind == hazard.DeletesZone:
		return adviseKeeping(r)
	}
	return Advice{Text: cmp.Or(adviceByGap[h.Gap], adviceByKind[h.Kind])}
}

func adviseKeeping(r *resource) Advice {
	if r.Action == tffile.Delete && r.Block == r.Address {
		return Advice{Text: "If you may need it again, keep it, and have Terraform forget it.", HCL: tffile.RemovedBlock(r.Block)}
	}
	return Advice{Text: "Keep it as it is, and add a second resource if you need another.", HCL: "lifecycle {\n  prevent_destroy = true\n}"}
}

func adviseWarmUp(r *resource) Advice {
	service := "google_compute_backend_service.NAME"
	if r.Kind == refs.BackendServices {
		service = local(r)
	}
	return Advice{
		Text: "First route to it only a host that nobody asks for. Send it real requests in another apply, 5 minutes later, once it is healthy.",
		HCL: "# In the URL map:\nhost_rule {\n  hosts        = [\"warm-up.invalid\"]\n  path_matcher = \"warm-up\"\n}\n" +
			"path_matcher {\n  name            = \"warm-up\"\n  default_service = " + service + ".id\n}",
	}
}

// specHead starts a spec that may change what Terraform made.
func specHead(r refs.Ref) string {
	name := strings.TrimRight(naming.Shorten(r.Name, naming.MaxOwner), "-")
	return fmt.Sprintf("project: %s\nname: %s\nadopt: true\nomitted: keep\n", body.Text(r.Project), body.Text(name))
}

// adviseRecord is for a set that gives way to another, which the provider cannot do in one change.
func (a *apply) adviseRecord(r *resource) Advice {
	if !r.New.Exists() || !r.Old.Exists() {
		return Advice{Text: "Change the record set that exists in place, under its present address."}
	}
	old, next := view.RecordSet(r.Old.Content).Typed(), view.RecordSet(r.New.Content).Typed()
	spec := specHead(r.New.Ref.Container()) + "zones:\n  - name: " + body.Text(r.New.Ref.Parent) + "\n    records:\n"
	if old.Type != next.Type {
		spec += fmt.Sprintf("      - {name: %s, type: %s, rrdatas: []}\n", body.Text(old.Name), body.Text(old.Type))
	}
	answers := "rrdatas: " + body.Text(next.Data)
	if policy := next.Policy(); policy != nil {
		answers = "routingPolicy: " + body.Text(policy)
	}
	spec += fmt.Sprintf("      - {name: %s, type: %s, %s}", body.Text(next.Name), body.Text(next.Type), answers)
	return Advice{Text: "Make the change in one step with safelb apply, and import the new set into Terraform afterwards.", Spec: spec}
}

// adviseTrial is for a change that only a trial on a copy makes safe, which HCL cannot say.
func (a *apply) adviseTrial(r *resource) Advice {
	urlMaps := lists.Filter(a.old.users[r.Old.Ref], func(user *resource) bool { return user.Kind == refs.URLMaps })
	if len(urlMaps) == 0 {
		return Advice{Text: adviceByKind[hazard.Unproven]}
	}
	service := view.Service(r.New.Content)
	stated := body.WithFields(nil, service, view.NameField, "protocol", "portName")
	spec := specHead(urlMaps[0].Old.Ref) + "urlMap: {name: " + body.Text(urlMaps[0].Old.Ref.Name) + "}\n"
	if check := a.planned.byRef[cmp.Or(service.HealthChecks()...)]; check != nil && check.Kind == refs.HealthChecks {
		k := kinds.Of(refs.HealthChecks)
		stated["healthChecks"] = []any{check.New.Ref.Name}
		spec += "healthChecks:\n  - " + body.Text(k.Writable(check.New.Content)) + "\n"
	}
	return Advice{
		Text: "Check that the groups answer it. Or make the change with safelb apply first, which tries it on a copy of the service, and stops if that is not healthy.",
		Spec: spec + "backendServices:\n  - " + body.Text(stated),
	}
}
