package gcpsim

import "net/http"

// These let tests send requests that Google's clients would not.

func (s *Server) Endpoint() string        { return inMemoryEndpoint }
func (s *Server) APIClient() *http.Client { return s.apiClient() }
