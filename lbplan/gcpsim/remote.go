package gcpsim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"google.golang.org/api/option"
)

// clockReading is the answer of /_sim/clock.
type clockReading struct {
	Now                    time.Time `json:"now"`
	Speed                  float64   `json:"speed"`
	Instant                bool      `json:"instant"`
	CertificateManagerRate int       `json:"certificateManagerRate"`
}

// inspect answers the endpoints under /_sim/.
func (s *Server) inspect(name string, query url.Values) (status int, body []byte) {
	switch name {
	case "snapshot":
		return http.StatusOK, s.Snapshot()
	case "log":
		return http.StatusOK, encode(append([]Request{}, s.Log()...))
	case "outages":
		return http.StatusOK, encode(append([]Outage{}, s.Outages()...))
	case "losses":
		return http.StatusOK, encode(append([]Loss{}, s.Losses()...))
	case "clock":
		return http.StatusOK, encode(clockReading{s.Now(), s.speed, s.instant, s.CertificateManagerRate()})
	case "resolve":
		return http.StatusOK, encode(append([]netip.Addr{}, s.publicAddresses(query.Get("host"))...))
	}
	return http.StatusNotFound, noSuchMethod().encode("")
}

// Remote is a connection to a [Server] in another process. It is safe for concurrent use.
type Remote struct {
	endpoint string
	client   *http.Client
	reading  clockReading
	readAt   time.Time
}

const (
	remoteConnections = 512
	inspectTimeout    = 30 * time.Second
)

// Dial connects to the simulator at an http or https URL. It uses no proxy and no credentials.
func Dial(ctx context.Context, endpoint string) (*Remote, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("gcpsim: the simulator's address must be a URL such as http://127.0.0.1:8080")
	}
	r := &Remote{
		endpoint: strings.TrimRight(endpoint, "/"),
		client: &http.Client{
			Transport:     &http.Transport{MaxIdleConnsPerHost: remoteConnections, IdleConnTimeout: time.Minute, DisableCompression: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if err = r.get(ctx, "clock", &r.reading); err == nil && r.reading.Speed <= 0 {
		err = fmt.Errorf("gcpsim: %s is not a simulator", r.endpoint)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	// The reading is older than this, so the local clock never runs ahead of the server's.
	r.readAt = time.Now()
	return r, nil
}

func (r *Remote) get(ctx context.Context, name string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.endpoint+"/_sim/"+name, nil)
	if err != nil {
		return fmt.Errorf("gcpsim: %w", err)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return fmt.Errorf("gcpsim: reaching the simulator: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRequestSize))
	if err != nil {
		return fmt.Errorf("gcpsim: reading from the simulator: %w", err)
	}
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, into) != nil {
		return fmt.Errorf("gcpsim: %s is not a simulator: it answered with status %d", r.endpoint, response.StatusCode)
	}
	return nil
}

// Close closes the idle connections.
func (r *Remote) Close() { r.client.CloseIdleConnections() }

// ClientOptions is as [Server.ClientOptions].
func (r *Remote) ClientOptions() []option.ClientOption { return clientOptions(r.endpoint, r.client) }

// Instant is as [Server.Instant].
func (r *Remote) Instant() bool { return r.reading.Instant }

// CertificateManagerRate is as [Server.CertificateManagerRate].
func (r *Remote) CertificateManagerRate() int { return r.reading.CertificateManagerRate }

// Now returns the simulated time. It lags the server's by at most one round trip.
func (r *Remote) Now() time.Time {
	return r.reading.Now.Add(scale(time.Since(r.readAt), r.reading.Speed))
}

// exactSleep is the length from which a sleep is checked against the server's own clock.
// Shorter ones pace requests, and a round trip would swamp them.
const exactSleep = 30 * time.Second

// Sleep waits until at least d of simulated time has passed or ctx ends.
func (r *Remote) Sleep(ctx context.Context, d time.Duration) error {
	if d < exactSleep {
		return realClock{}.Sleep(ctx, scale(d, 1/r.reading.Speed))
	}
	var end time.Time
	for localEnd := r.Now().Add(d); ; {
		var reading clockReading
		if err := r.get(ctx, "clock", &reading); err != nil {
			return err
		}
		if end.IsZero() {
			end = reading.Now.Add(d)
		}
		left := max(end.Sub(reading.Now), localEnd.Sub(r.Now()))
		if left <= 0 {
			return nil
		}
		if err := (realClock{}).Sleep(ctx, scale(left, 1/r.reading.Speed)); err != nil {
			return err
		}
	}
}

// LookupNetIP is as [Server.LookupNetIP].
func (r *Remote) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	var addresses []netip.Addr
	if err := r.get(ctx, "resolve?host="+url.QueryEscape(host), &addresses); err != nil {
		return nil, err
	}
	return lookupResult(addresses, network, host)
}
