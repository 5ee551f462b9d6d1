package intent

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/report"
)

// Upload is a certificate to upload, whose key has been checked.
type Upload struct {
	Name, Path string
	Chain      certset.Chain
	Key        string // a placeholder
}

func (u Upload) covers(domain string) bool {
	return (&certset.Certificate{Names: u.Chain.Names}).Covers(domain)
}

func (in reader) readUploads() {
	for i, s := range in.Certificates.SelfManaged {
		at := report.Element("certificates.selfManaged", i)
		if isUnexpanded(s.PrivateKey) {
			in.Problem(at+".keyFile", unexpandedAdvice)
			continue
		}
		chain, err := certset.ParseKeyPair(s.Certificate, s.PrivateKey)
		if err != nil {
			in.Problem(at, "%v", err)
			continue
		}
		upload := Upload{Name: s.Name, Path: at, Chain: chain, Key: placeholder.Secret(s.PrivateKey)}
		if len(in.Domains) > 0 && !slices.ContainsFunc(in.Domains, upload.covers) {
			in.Problem(at, "it covers none of the domains: it is for %s", strings.Join(chain.Names, ", "))
		}
		in.Uploads = append(in.Uploads, upload)
	}
	// From here on only the names are needed, so the keys go no further.
	if in.Certificates.SelfManaged != nil {
		in.Certificates.SelfManaged = lists.Map(in.Certificates.SelfManaged, func(s SelfManaged) SelfManaged { return SelfManaged{Name: s.Name} })
	}
}
