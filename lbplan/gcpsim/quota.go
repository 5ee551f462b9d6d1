package gcpsim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/refs"
)

// The metrics of [WithQuota] that count a project's requests in each minute.
const (
	ComputeRequests            = "COMPUTE_REQUESTS"
	CertificateManagerRequests = "CERTIFICATE_MANAGER_REQUESTS"
)

// defaultQuotas holds Google's published defaults, globally and for each region.
var defaultQuotas = map[string]struct{ global, regional int }{
	CertificateManagerRequests:     {300, 300},
	"CERTIFICATES":                 {1000, 100}, // managed and self-managed, each
	"CERTIFICATE_MAPS":             {100, 0},
	"CERTIFICATE_MAP_ENTRIES":      {5000, 0},
	"DNS_AUTHORIZATIONS":           {1000, 300},
	"CERTIFICATE_ISSUANCE_CONFIGS": {100, 5},
	"MANAGED_ZONES":                {10000, 0},
	"RRSETS":                       {10000, 0}, // in each zone
}

// metricOf turns sslCertificates into SSL_CERTIFICATES.
func metricOf(kind refs.Kind) string { return strings.ToUpper(snakeCase(string(kind))) }

func validateQuotas(quotas map[string]int) error {
	for metric := range quotas {
		_, known := defaultQuotas[metric]
		for kind := range computeKinds {
			known = known || metric == metricOf(kind)
		}
		if !known && metric != ComputeRequests {
			return fmt.Errorf("gcpsim: %q is not a quota metric", metric)
		}
	}
	return nil
}

func (c *config) limit(metric string, regional bool) (limit int, limited bool) {
	if limit, ok := c.quotas[metric]; ok {
		return max(limit, 0), limit >= 0
	}
	standard, ok := defaultQuotas[metric]
	switch {
	case !ok || c.instant:
		return 0, false
	case regional:
		return standard.regional, true
	}
	return standard.global, true
}

// checkQuota refuses to let the count of resources like ref reach total.
func (s *Server) checkQuota(ref refs.Ref, total int) *apiError {
	metric := metricOf(ref.Kind)
	if limit, limited := s.limit(metric, ref.Region != ""); limited && total > limit {
		return quotaExceeded(ref.Kind.Service(), metric, limit, ref.Region)
	}
	return nil
}

// computeQuotas reports the limits that are set, for a region or else for the global scope.
func (s *Server) computeQuotas(project, region string) (quotas []object) {
	for _, kind := range slices.Sorted(maps.Keys(computeKinds)) {
		metric := metricOf(kind)
		limit, limited := s.limit(metric, region != "")
		if kind == refs.Addresses {
			metric = "STATIC_ADDRESSES"
		}
		if limited {
			quotas = append(quotas, object{"metric": metric, "limit": limit, "usage": s.size(refs.Ref{Project: project, Region: region, Kind: kind})})
		}
	}
	return quotas
}

func quotaExceeded(service refs.Service, metric string, limit int, region string) *apiError {
	where := "globally"
	if region != "" {
		where = "in region " + region
	}
	err := failure(http.StatusForbidden, "quotaExceeded", "Quota '%s' exceeded. Limit: %d.0 %s.", metric, limit, where)
	if service == refs.CertificateManager {
		err.status = http.StatusTooManyRequests
		err.with("QuotaFailure", object{"violations": []any{object{"subject": metric, "description": err.message}}})
	}
	return err
}

type meter struct{ project, metric string }

type window struct {
	minute time.Time
	used   int
}

var rateMetrics = map[refs.Service]string{refs.Compute: ComputeRequests, refs.CertificateManager: CertificateManagerRequests}

// countRequest applies the request quota, which refills at each minute's boundary.
func (s *Server) countRequest(c *call) *apiError {
	m := meter{c.project, rateMetrics[c.service]}
	limit, limited := s.limit(m.metric, false)
	if !limited {
		return nil
	}
	w := s.windows[m]
	if minute := s.date().Truncate(time.Minute); !minute.Equal(w.minute) {
		w = window{minute: minute}
	}
	if w.used >= limit {
		return rateLimited(c)
	}
	w.used++
	s.windows[m] = w
	return nil
}

func rateLimited(c *call) *apiError {
	status := http.StatusForbidden
	if c.service == refs.CertificateManager {
		status = http.StatusTooManyRequests
	}
	return failure(status, "rateLimitExceeded",
		"Quota exceeded for quota metric 'Requests' and limit 'Requests per minute' of service '%s'.", c.service).
		with("ErrorInfo", errorInfo("RATE_LIMIT_EXCEEDED", object{"service": c.service, "consumer": "projects/" + c.project}))
}
