//go:build peers && linux

package peers

import (
	"embed"
	"errors"
	"fmt"
	"strings"
	"text/template"
)

// SpecFile is where [Lab.WriteSite] puts safelb's spec.
const SpecFile = "site.yaml"

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.ParseFS(templateFiles, "templates/*"))

// Site is a global external load balancer in front of Cloud Run, with a redirect from
// HTTP and one zone. Each domain has an authorization, its CNAME, a certificate, a map
// entry and an A record.
type Site struct {
	Domains int
	// OneCertificate has OpenTofu put all domains on one Compute certificate instead,
	// which it replaces when they change.
	OneCertificate bool
}

// Domain returns the name of a site's ith domain, counted from 0.
func Domain(i int) string { return fmt.Sprintf("d%d.example.com", i) }

// Names returns the site's domains.
func (s Site) Names() []string {
	names := make([]string, s.Domains)
	for i := range names {
		names[i] = Domain(i)
	}
	return names
}

// WriteSite describes the same site to OpenTofu and to safelb.
func (l *Lab) WriteSite(s Site) error {
	return errors.Join(l.render("site.tf", s), l.render(SpecFile, s))
}

func (l *Lab) render(name string, data any) error {
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, name+".tmpl", data); err != nil {
		return err
	}
	return l.Write(name, text.String())
}
