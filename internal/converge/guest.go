package converge

import (
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// CertificateSource returns where the spec's names get their certificates: the HTTPS proxy's
// map or list or, with no proxy, the map that the spec names.
func (d *Draft) CertificateSource() world.CertificateSource {
	w := d.World
	if certMap := w.Live.Resolve(refs.Ref{Project: w.Project}, refs.CertificateMaps, d.Spec.Certificates.Map); d.LB.HTTPS.IsZero() && w.Exists(certMap) {
		return w.MapSource(certMap)
	}
	return w.SourceOf(d.LB.HTTPS)
}

// IsGuestOn reports whether the spec only adds domains to a certificate map that is someone else's.
// Its domains may come from strangers, so each must prove itself.
func (d *Draft) IsGuestOn(certMap refs.Ref) bool {
	proxy, describesMore := d.LB.HTTPS, d.Spec.StatesFront() || d.Spec.URLMap != nil
	runsProxy := d.World.IsOurs(proxy) || describesMore && (proxy.IsZero() || d.MayChange(proxy))
	return d.World.IsLive(certMap) && !d.World.IsOurs(certMap) && !runsProxy
}
