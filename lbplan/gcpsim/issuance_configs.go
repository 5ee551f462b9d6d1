package gcpsim

import "github.com/safelb/safelb/refs"

// isAssumedConfig reports whether an issuance config is taken to exist. Each one does in a location
// of whose configs the simulator knows nothing, as with Cloud Run's services: an observed state holds no list of them.
func (s *Server) isAssumedConfig(ref refs.Ref) bool {
	return ref.Kind == refs.CertificateIssuanceConfigs && !s.described[ref.Collection()] && s.size(ref.Collection()) == 0 && !s.absent[ref]
}

// managedChain returns what clients make of a managed certificate. Each issuance config is taken to have a root of its own.
func (s *Server) managedChain(ref refs.Ref, body object) chain {
	config, err := s.parseLink(body.object("managed").text("issuanceConfig"), ref)
	if err != nil {
		return chain{}
	}
	return chain{issuers: []anchor{anchor(config.String())}}
}
