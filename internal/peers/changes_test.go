//go:build peers && linux

package peers_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// A changingSite is one load balancer with its zone, as testdata/changing.tf.tmpl writes it in HCL.
type changingSite struct {
	Name string

	// How it is written, which stays as it is.
	Regional, InModule, RandomSuffix, RecordsFromRule bool
	Indirect                                          bool   // through locals and dynamic blocks
	CreatesFirst, RuleFirst                           bool   // create_before_destroy
	Mode                                              string // managed, uploaded or manager

	// The numbers that end the names of its resources.
	Address, Rule, Proxy, URLMap, Check, RunGroup, RunService, Entries int

	Certificates                                         []certificate
	Records                                              []string
	Services                                             map[string]string // to their groups, with commas
	Default                                              string
	Routes                                               []route
	HTTP, Profile, MinTLS                                string
	TTL, Timeout, CheckInterval, CheckTimeout, KeepAlive int

	Signed, IAP, Armor, ArmorAttached, PolicyAttached, RecordsRelabelled, Destroyed bool

	HasSecond, UsesSecond, Drained bool   // a second frontend; no capacity for api
	Warmed, Unauthorized           string // a service that only a made-up host leads to; a domain with no authorization

	serial int
}

type certificate struct {
	Domains  []string
	Version  int
	Detached bool
}

type route struct {
	Priority        int
	Prefix, Service string
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func newChangingSite(r *rand.Rand, name string) changingSite {
	flip := func() bool { return r.IntN(2) == 0 }
	s := changingSite{
		Name: name, Regional: r.IntN(4) == 0, InModule: flip(), RandomSuffix: r.IntN(3) == 0, RecordsFromRule: r.IntN(4) == 0,
		Indirect: flip(), CreatesFirst: r.IntN(3) > 0, Mode: pick(r, "managed", "uploaded", "manager"),
		Services: map[string]string{"web": "web", "api": "api", "admin": "admin", "idle": "idle"}, Default: "web",
		Routes: []route{{100, "/admin/", "admin"}, {200, "/api/", "api"}},
		HTTP:   pick(r, "none", "redirect", "serve"), Profile: "MODERN", MinTLS: "TLS_1_2", PolicyAttached: true,
		TTL: 300, Timeout: 30, CheckInterval: 5, CheckTimeout: 5, Signed: flip(), IAP: true,
	}
	if s.Regional && s.Mode == "managed" {
		s.Mode = "manager"
	}
	s.RuleFirst, s.Armor, s.ArmorAttached = s.CreatesFirst && flip(), !s.Regional, !s.Regional && flip()
	s.Records = []string{s.newDomain(), s.newDomain()}
	s.Certificates = []certificate{{Domains: s.Records[:1]}, {Domains: s.Records[1:]}}
	return s.clone()
}

func (s changingSite) clone() changingSite {
	s.Records, s.Routes, s.Services = slices.Clone(s.Records), slices.Clone(s.Routes), maps.Clone(s.Services)
	s.Certificates = lists.Map(s.Certificates, func(c certificate) certificate {
		c.Domains = slices.Clone(c.Domains)
		return c
	})
	return s
}

func (s *changingSite) next() int {
	s.serial++
	return s.serial
}

func (s *changingSite) newDomain() string { return fmt.Sprintf("d%d.%s.example", s.next(), s.Name) }

func (s *changingSite) newService() string {
	name := fmt.Sprintf("g%d", s.next())
	s.Services[name] = name
	return name
}

// Domains returns the names of all its certificates.
func (s changingSite) Domains() (all []string) {
	for _, c := range s.Certificates {
		all = append(all, c.Domains...)
	}
	return all
}

// Location returns Certificate Manager's.
func (s changingSite) Location() string {
	if s.Regional {
		return "us-central1"
	}
	return "global"
}

// CertificateIDs returns the attached certificates, in HCL.
func (s changingSite) CertificateIDs() string {
	kind := map[string]string{"managed": "compute_managed_ssl", "uploaded": "compute_ssl", "manager": "certificate_manager"}[s.Mode]
	if s.Regional && s.Mode == "uploaded" {
		kind = "compute_region_ssl"
	}
	var ids []string
	for i, c := range s.Certificates {
		if !c.Detached {
			ids = append(ids, fmt.Sprintf("google_%s_certificate.%s_%d.id", kind, s.Name, i))
		}
	}
	return "[" + strings.Join(ids, ", ") + "]"
}

func (s changingSite) hcl() (string, error) {
	upload := func(c certificate) (string, error) {
		from := time.Now().AddDate(0, 0, -2).Truncate(24 * time.Hour)
		issued, err := gcpsim.IssueCertificate(gcpsim.CertificateOrder{Names: c.Domains, NotBefore: from, NotAfter: from.AddDate(0, 6, c.Version)})
		return fmt.Sprintf("certificate = %q\n  private_key = %q", issued.Leaf+issued.Intermediate, issued.PrivateKey), err
	}
	page, err := template.New("changing.tf.tmpl").Funcs(template.FuncMap{"list": body.Text, "upload": upload}).ParseFiles("testdata/changing.tf.tmpl")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = page.Execute(&text, s)
	return text.String(), err
}

// changes are what people do to a site: about half are harmless.
var changes = map[string]func(*changingSite, *rand.Rand){
	"add a domain to a certificate": func(s *changingSite, r *rand.Rand) {
		name := s.newDomain()
		s.Records, s.Certificates[0].Domains = append(s.Records, name), append(s.Certificates[0].Domains, name)
		s.Certificates[0].Version += r.IntN(2)
	},
	"add a certificate": func(s *changingSite, _ *rand.Rand) {
		name := s.newDomain()
		s.Records, s.Certificates = append(s.Records, name), append(s.Certificates, certificate{Domains: []string{name}})
	},
	"renew a certificate": func(s *changingSite, _ *rand.Rand) { s.Certificates[0].Version++ },
	"swap in another certificate": func(s *changingSite, _ *rand.Rand) {
		if last := &s.Certificates[len(s.Certificates)-1]; s.Mode != "manager" && !last.Detached {
			last.Detached = true
			s.Certificates = append(s.Certificates, certificate{Domains: slices.Clone(last.Domains), Version: 1})
		}
	},
	"detach a certificate": func(s *changingSite, _ *rand.Rand) {
		s.Certificates[len(s.Certificates)-1].Detached = len(s.Certificates) > 1
	},
	"remove a certificate": func(s *changingSite, _ *rand.Rand) { s.Certificates = s.Certificates[:max(len(s.Certificates)-1, 1)] },
	"add a domain with no authorization": func(s *changingSite, _ *rand.Rand) {
		if s.Mode == "manager" {
			s.Unauthorized = s.newDomain()
			s.Certificates[0].Domains, s.Certificates[0].Version = append(s.Certificates[0].Domains, s.Unauthorized), s.Certificates[0].Version+1
		}
	},
	"change the kind of certificate": func(s *changingSite, r *rand.Rand) { s.Mode = pick(r, "uploaded", "manager") },
	"rename the entries":             func(s *changingSite, _ *rand.Rand) { s.Entries++ },

	"remove a record":     func(s *changingSite, _ *rand.Rand) { s.Records = s.Records[:max(len(s.Records)-1, 1)] },
	"relabel the records": func(s *changingSite, _ *rand.Rand) { s.RecordsRelabelled = !s.RecordsRelabelled },
	"change the TTL":      func(s *changingSite, _ *rand.Rand) { s.TTL += 60 },
	"switch DNSSEC":       func(s *changingSite, _ *rand.Rand) { s.Signed = !s.Signed },

	"rename the address":            func(s *changingSite, r *rand.Rand) { s.Address, s.Rule = s.Address+1, s.Rule+r.IntN(2) },
	"add a frontend, or move to it": func(s *changingSite, r *rand.Rand) { s.UsesSecond, s.HasSecond = s.HasSecond || r.IntN(2) == 0, true },
	"rename the rule":               func(s *changingSite, _ *rand.Rand) { s.Rule++ },
	"rename the proxy":              func(s *changingSite, _ *rand.Rand) { s.Proxy++ },
	"rename the URL map":            func(s *changingSite, _ *rand.Rand) { s.URLMap++ },
	"rename the health check":       func(s *changingSite, _ *rand.Rand) { s.Check++ },
	"change the keep-alive":         func(s *changingSite, r *rand.Rand) { s.KeepAlive = 100 + r.IntN(400) },
	"change plain HTTP":             func(s *changingSite, r *rand.Rand) { s.HTTP = pick(r, "none", "redirect", "serve") },
	"change the check's times": func(s *changingSite, r *rand.Rand) {
		s.CheckInterval, s.CheckTimeout = 5+r.IntN(9), s.CheckTimeout+r.IntN(3)
	},
	"change the timeout": func(s *changingSite, _ *rand.Rand) { s.Timeout += 5 },
	"retarget Cloud Run": func(s *changingSite, r *rand.Rand) { s.RunService, s.RunGroup = s.RunService+1, s.RunGroup+r.IntN(2) },

	"add a group":     func(s *changingSite, _ *rand.Rand) { s.Services[s.Default] += fmt.Sprintf(",g%d", s.next()) },
	"swap the groups": func(s *changingSite, _ *rand.Rand) { s.Services[s.Default] = fmt.Sprintf("g%d", s.next()) },
	"drain a service": func(s *changingSite, _ *rand.Rand) { s.Drained = !s.Drained },
	"warm a service up, or route to it": func(s *changingSite, _ *rand.Rand) {
		if s.Warmed == "" || s.Warmed == s.Default {
			s.Warmed = s.newService()
		} else {
			s.Default = s.Warmed
		}
	},
	"add an unused service": func(s *changingSite, _ *rand.Rand) { s.newService() },
	"route to a new service": func(s *changingSite, _ *rand.Rand) {
		s.Routes = append(s.Routes, route{1000 + s.next(), fmt.Sprintf("/p%d/", s.serial), s.newService()})
	},
	"change the default service": func(s *changingSite, r *rand.Rand) { s.Default = pick(r, slices.Sorted(maps.Keys(s.Services))...) },
	"add a route": func(s *changingSite, r *rand.Rand) {
		s.Routes = append(s.Routes, route{pick(r, 1000, 1000, 150) + s.next(), fmt.Sprintf("/p%d/", s.serial), s.Default})
	},
	"route part of admin elsewhere": func(s *changingSite, _ *rand.Rand) {
		if s.Routes[0].Priority > 2 {
			s.Routes = slices.Insert(s.Routes, 0, route{s.Routes[0].Priority - 1, fmt.Sprintf("/admin/p%d/", s.next()), s.Default})
		}
	},
	"remove a service with its routes": func(s *changingSite, r *rand.Rand) {
		if name := pick(r, slices.Sorted(maps.Keys(s.Services))...); !slices.Contains([]string{s.Default, s.Warmed, "web", "admin"}, name) {
			delete(s.Services, name)
			s.Routes = slices.DeleteFunc(s.Routes, func(x route) bool { return x.Service == name })
		}
	},

	"switch IAP": func(s *changingSite, _ *rand.Rand) { s.IAP = !s.IAP },
	"switch Cloud Armor": func(s *changingSite, _ *rand.Rand) {
		s.Armor, s.ArmorAttached = !s.Regional, !s.Regional && !s.ArmorAttached
	},
	"remove Cloud Armor": func(s *changingSite, _ *rand.Rand) { s.Armor, s.ArmorAttached = false, false },
	"change the SSL policy": func(s *changingSite, r *rand.Rand) {
		s.Profile, s.MinTLS = pick(r, "COMPATIBLE", "MODERN", "RESTRICTED"), pick(r, "TLS_1_0", "TLS_1_2", "TLS_1_2", "TLS_1_3")
	},
	"switch the SSL policy": func(s *changingSite, _ *rand.Rand) { s.Profile, s.PolicyAttached = "MODERN", !s.PolicyAttached },
	"remove the SSL policy": func(s *changingSite, _ *rand.Rand) { s.Profile, s.PolicyAttached = "", false },
	"destroy":               func(s *changingSite, r *rand.Rand) { s.Destroyed = r.IntN(2) == 0 },
}
