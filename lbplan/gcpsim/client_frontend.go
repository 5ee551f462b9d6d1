package gcpsim

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"syscall"

	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// The front end that answers one connection of [Server.HTTPClient].

// connection is what one front end holds for one client.
type connection struct {
	proxy   *version // nil for an address that is not the project's
	flavour flavour
	pair    *tls.Certificate // nil if the handshake fails
	private bool             // the client trusts the pair, though no public root vouches for it
	minTLS  uint16
}

var tlsVersions = map[string]uint16{"TLS_1_2": tls.VersionTLS12, "TLS_1_3": tls.VersionTLS13}

func (s *Server) connect(host, port string, secure bool) (c connection, err error) {
	if s.closed.Load() {
		return c, errClosed
	}
	s.lock()
	defer s.unlock()
	addresses, err := lookupResult(s.cachedAddresses(host), "ip", host)
	if err != nil {
		return c, err
	}
	ip := addresses[s.random.IntN(len(addresses))]
	l := s.lookAt(s.now)
	l.sample = true
	presented := &certificate{names: []string{host}, notBefore: s.date().Add(-day), notAfter: s.date().Add(day)}
	if s.holders[ip] != nil {
		if c.proxy, c.flavour = l.proxyAt(ip, port, secure); c.proxy == nil {
			return c, syscall.ECONNREFUSED
		}
		presented = nil
		if chosen, fault := l.handshake(c.proxy, host); chosen != nil {
			presented = chosen[len(chosen)-1]
			w := s.watches[watchKey{host: host}]
			c.private = fault == "" && presented.chain.root() != publicAnchor && (w == nil || presented.chain.isTrustedBy(w.roots))
		}
		c.minTLS = tlsVersions[l.views(c.proxy.links.one("sslPolicy"))[0].body.text("minTlsVersion")]
	}
	if secure && presented != nil && !presented.deleted {
		c.pair, err = presented.keyPair()
	}
	return c, err
}

// proxyAt returns the proxy behind an address and port, or nil.
func (l *look) proxyAt(ip netip.Addr, port string, secure bool) (*version, flavour) {
	for _, ref := range l.holders[ip] {
		rule := l.views(ref)[0]
		if d, ok := doorOf(rule, ip); ok && strconv.Itoa(d.port) == port && d.secure == secure {
			if proxy := l.views(rule.links.one("target"))[0]; proxy.body != nil {
				return proxy, flavourOfRule(rule)
			}
		}
	}
	return nil, flavour{}
}

func (s *Server) serveConnection(conn net.Conn, c connection, secure bool) {
	defer conn.Close()
	scheme := "http"
	if secure {
		config := &tls.Config{MinVersion: c.minTLS, SessionTicketsDisabled: true}
		if c.pair == nil {
			refuseHandshake(conn)
			return
		}
		config.Certificates = []tls.Certificate{*c.pair}
		conn, scheme = tls.Server(conn, config), "https"
	}
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return
	}
	// Either fails only if the client has gone.
	_, _ = io.Copy(io.Discard, request.Body)
	response := s.respond(c, routes.Request{Method: request.Method, Scheme: scheme, Host: request.Host, Path: request.RequestURI, Header: request.Header})
	defer response.Body.Close()
	response.Request, response.Close = request, true
	_ = response.Write(conn)
}

// refuseHandshake sends the alert that Google's front ends send, which crypto/tls
// cannot be made to, and waits for the client to hang up.
func refuseHandshake(conn net.Conn) {
	const alertRecord, fatal, handshakeFailure = 21, 2, 40
	if _, err := conn.Write([]byte{alertRecord, 3, 3, 0, 2, fatal, handshakeFailure}); err == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (s *Server) respond(c connection, request routes.Request) *http.Response {
	if c.proxy == nil {
		return newResponse(http.StatusOK, http.Header{}, []byte("served elsewhere\n"))
	}
	s.lock()
	defer s.unlock()
	l := s.lookAt(s.now)
	l.sample = true
	router, fault := l.views(c.proxy.links.one("urlMap"))[0].router(c.flavour)
	if fault != "" {
		return newResponse(http.StatusBadGateway, http.Header{}, []byte(fault+"\n"))
	}
	result := router.Match(request)
	if result.RedirectCode != 0 {
		return newResponse(result.RedirectCode, http.Header{"Location": {result.URL}}, nil)
	}
	backend, _ := refs.Parse(s.pickTarget(result.Targets)) // the server spelled it
	header := http.Header{BackendHeader: {backend.String()}}
	if backend.Project == c.proxy.ref.Project {
		service := l.views(backend)[0]
		groups, fault := l.readyGroups(service)
		if fault != "" {
			return newResponse(l.failureStatus(backend, c.flavour), header, []byte(fault+"\n"))
		}
		if len(groups) > 0 {
			group := groups[s.random.IntN(len(groups))]
			header.Set(GroupHeader, group.String())
			if fault := l.answerFault(service, group); fault != "" {
				return newResponse(http.StatusBadGateway, header, []byte(fault+"\n"))
			}
		}
	}
	return newResponse(http.StatusOK, header, fmt.Appendf(nil, "%s answered %s\n", backend.Short(), result.URL))
}

// failureStatus is 502, but for a warm service without healthy groups behind a managed load balancer.
func (l *look) failureStatus(backend refs.Ref, f flavour) int {
	if w := l.warmth[backend]; w != nil && l.reached(w.warm) && !f.isClassic() {
		return http.StatusServiceUnavailable
	}
	return http.StatusBadGateway
}

func (s *Server) pickTarget(targets []routes.Target) (backend string) {
	var total uint64
	for _, t := range targets {
		if total += uint64(t.Weight); s.random.Uint64N(cmp.Or(total, 1)) < uint64(t.Weight) {
			backend = t.Backend
		}
	}
	return backend
}
