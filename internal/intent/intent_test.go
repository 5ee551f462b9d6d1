package intent_test

import (
	"errors"
	"slices"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/refs"
)

func read(change func(*intent.Spec)) (*intent.Intent, error) {
	spec, problems := &intent.Spec{Settings: intent.Settings{Project: "acme", Name: "shop"}}, &report.Report{}
	change(spec)
	return intent.Read(spec, problems), problems.Err()
}

func TestProblemsNameTheirPlace(t *testing.T) {
	web := &computepb.BackendService{Name: new("web")}
	for place, change := range map[string]func(*intent.Spec){
		"project":                 func(s *intent.Spec) { s.Project = "123456" },
		"name":                    func(s *intent.Spec) { s.Name = "Shop" },
		"domains[1]":              func(s *intent.Spec) { s.Domains = []string{"example.com", "a..b"} },
		"http":                    func(s *intent.Spec) { s.HTTPS, s.HTTP = intent.None, intent.Redirect },
		"backendServices[1].name": func(s *intent.Spec) { s.BackendServices = []*computepb.BackendService{web, web} },
		"httpsProxy.urlMap":       func(s *intent.Spec) { s.HTTPSProxy = &computepb.TargetHttpsProxy{UrlMap: new("other")} },
		"noSuchKey":               func(s *intent.Spec) { s.Clear = []string{"noSuchKey"} },
	} {
		_, err := read(change)
		if problems, _ := errors.AsType[report.Problems](err); len(problems) != 1 || problems[0].Path != place {
			t.Errorf("got %v, want one problem at %s", err, place)
		}
	}
}

func TestDomainsAreNormalised(t *testing.T) {
	in, err := read(func(s *intent.Spec) { s.Domains = []string{"WWW.Example.com.", "www.example.com", "api.example.com"} })
	if err != nil || !slices.Equal(in.Domains, []string{"www.example.com", "api.example.com"}) || in.DomainPath("api.example.com") != "domains[2]" {
		t.Errorf("got %q, %v", in.Domains, err)
	}
}

func TestEmptyIsNotOmitted(t *testing.T) {
	omitted, _ := read(func(*intent.Spec) {})
	empty, _ := read(func(s *intent.Spec) {
		s.Frontends, s.HealthChecks = []intent.FrontendSpec{}, []*computepb.HealthCheck{}
	})
	if omitted.RemovesFrontends() || len(omitted.Listed) > 0 || !empty.RemovesFrontends() || empty.Listed[refs.HealthChecks] == nil {
		t.Errorf("omitted gives %+v, and empty gives %+v", omitted, empty)
	}
}

func TestSecretGoesNoFurther(t *testing.T) {
	in, err := read(func(s *intent.Spec) {
		s.BackendServices = []*computepb.BackendService{{Name: new("web"), Iap: &computepb.BackendServiceIAP{Oauth2ClientSecret: new("hunter2")}}}
	})
	if got := body.String(in.Listed[refs.BackendServices][0].Stated, "iap.oauth2ClientSecret"); err != nil || got != placeholder.Secret("hunter2") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestClearingAPartDoesNotUndoClearingTheWhole(t *testing.T) {
	in, err := read(func(s *intent.Spec) {
		s.BackendServices = []*computepb.BackendService{{Name: new("web")}}
		s.Clear = []string{"backendServices[web].cdnPolicy", "backendServices[web].cdnPolicy.maxTtl"}
	})
	if got := body.Text(in.Listed[refs.BackendServices][0].Stated); err != nil || got != `{"cdnPolicy":null}` {
		t.Errorf("got %s, %v", got, err)
	}
}
