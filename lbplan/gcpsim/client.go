package gcpsim

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
)

// The headers of a response from [Server.HTTPClient] that say who answered.
const (
	BackendHeader = "X-Sim-Backend" // the path of the backend service or bucket
	GroupHeader   = "X-Sim-Group"   // the path of the service's group
)

// HTTPClient returns a client of the simulated load balancers. It resolves names through
// the zones, private ones first, and caches the answers for their TTL. Each request is a
// new connection in memory, with a real TLS handshake, to a front end picked at random:
// while a change spreads, some have it and some do not.
func (s *Server) HTTPClient() *http.Client {
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return s.dial(ctx, address, false) },
		DialTLSContext:    func(ctx context.Context, _, address string) (net.Conn, error) { return s.dial(ctx, address, true) },
	}}
}

func (s *Server) dial(ctx context.Context, address string, secure bool) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	c, err := s.connect(domainKey(host), port, secure)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: err}
	}
	conn, served := bufferedPipe()
	go s.serveConnection(served, c, secure)
	if !secure {
		return conn, nil
	}
	return s.shakeHands(ctx, conn, host, c)
}

// bufferedPipe holds one write each way, so both sides of a failing handshake can write.
// gRPC's bufconn would too, but it starts timers that are already due, and those can
// crash the runtime in a synctest bubble under the race detector.
func bufferedPipe() (client, server net.Conn) {
	client, near := net.Pipe()
	server, far := net.Pipe()
	relay := func(to, from net.Conn) {
		// Each fails only if a side has hung up.
		_, _ = io.Copy(to, from)
		_ = to.Close()
		_, _ = io.Copy(io.Discard, from)
	}
	go relay(far, near)
	go relay(near, far)
	return client, server
}

func (s *Server) shakeHands(ctx context.Context, conn net.Conn, host string, c connection) (net.Conn, error) {
	a, err := standInAuthority()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	roots := x509.NewCertPool()
	roots.AddCert(a.root)
	if c.private && c.pair.Leaf != nil {
		roots.AddCert(c.pair.Leaf)
	}
	// Key exchange protects nothing in memory, so it takes the curve that Go computes fastest.
	client := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: roots, Time: s.Now, CurvePreferences: []tls.CurveID{tls.CurveP256}})
	if err := client.HandshakeContext(ctx); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return client, nil
}

func (s *Server) cachedAddresses(host string) []netip.Addr {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}
	}
	if !hasValidLengths(host) {
		return nil
	}
	l := s.lookAt(s.now)
	cached, ok := s.clientCache[host]
	if !ok || cached.until <= s.now {
		cached = cachedAnswer{answer: l.resolve(host, everyNetwork), until: s.now}
		if len(cached.hops) > 0 {
			cached.until += slices.Min(mapSlice(cached.hops, func(h hop) moment { return h.ttl }))
		}
		s.clientCache[host] = cached
	}
	return slices.Clone(l.addressesOf(host, cached.answer))
}
