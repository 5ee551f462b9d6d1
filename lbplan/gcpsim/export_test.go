package gcpsim

import (
	"net/http"

	"github.com/safelb/safelb/refs"
)

// These let tests send requests that Google's clients would not.

func (s *Server) Endpoint() string        { return inMemoryEndpoint }
func (s *Server) APIClient() *http.Client { return s.apiClient() }

// These change in a running simulator what users state in a snapshot.

func (s *Server) GrantIAPAccess(service refs.Ref) {
	s.changeWorld(func() { s.iapAccess = setOf(service) })
}

func (s *Server) ListenOnAllPorts(group refs.Ref) {
	s.changeWorld(func() { delete(s.listeners, group) })
}
