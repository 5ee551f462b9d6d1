package gcpsim

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/refs"
)

// obstacle is why a domain fails validation, in Certificate Manager's words.
type obstacle string

const (
	noObstacle    obstacle = ""
	cnameMismatch obstacle = "CNAME_MISMATCH"
	notServing    obstacle = "RESOLVED_TO_NOT_SERVING"
	unresolved    obstacle = "NO_RESOLVED_IPS"
	notAttached   obstacle = "CERTIFICATE_NOT_ATTACHED"
	caaForbids    obstacle = "CAA"
	overRate      obstacle = "RATE_LIMITED"
)

// order starts the issuance of a managed certificate that was just created.
func (s *Server) order(ref refs.Ref) {
	c := &certificate{ref: ref, names: namesIn(ref.Kind, s.body(ref)), chain: s.managedChain(ref, s.body(ref))}
	s.register(c)
	s.startIssuer(c)
}

func (s *Server) startIssuer(c *certificate) {
	c.due, c.verdictAt = never, s.now
	if !s.instant {
		c.verdictAt += firstAttemptTime
	}
	c.issuer = s.newObserver(func(l *look) { l.tend(c) })
	s.wake(c.issuer)
}

// tend moves a managed certificate towards issuance, or renewal with a third of its life left.
func (l *look) tend(c *certificate) {
	// What a certificate reports once it has failed for good is final.
	if c.deleted || c.trouble == FailedForGood && l.hasFailed(c) {
		return
	}
	if c.issued && c.trouble == NoTrouble && !l.reached(c.notAfter.Add(-certificateLifetime/3).Sub(l.start)) {
		if c.attempted {
			l.report(c, nil)
		}
		return
	}
	obstacles := mapSlice(c.names, func(domain string) obstacle { return l.obstacleFor(c, domain) })
	if slices.ContainsFunc(obstacles, func(o obstacle) bool { return o != noObstacle }) {
		c.due = never
	} else if c.due == never {
		c.due = l.after(issuanceDelay, c.ref.Name)
	}
	if l.reached(c.due) {
		l.issue(c)
	} else if c.attempted = c.attempted || l.reached(c.verdictAt); c.attempted {
		l.report(c, obstacles)
	}
}

func (l *look) hasFailed(c *certificate) bool {
	managed := l.get(c.ref).body.object("managed")
	return managed.text("state") == "FAILED" || managed.text("status") == "PROVISIONING_FAILED_PERMANENTLY"
}

func (l *look) issue(c *certificate) {
	if !c.issued {
		c.serves = l.after(firstServeDelay, c.ref.Name)
	}
	c.issued, c.minted, c.due = true, nil, never
	c.notBefore = l.date().Add(-time.Hour).Truncate(time.Second)
	c.notAfter = c.notBefore.Add(certificateLifetime)
	r, fields := l.get(c.ref), fieldsOf(c.ref)
	if !r.body.object("managed").has("issuanceConfig") {
		c.logged = l.date()
	}
	r.setBody(r.body.with(object{"expireTime": fields.time(c.notAfter), fields.names: jsonList(c.names), fields.pem: nil}))
	l.report(c, nil)
	l.register(c)
	l.wake(c.issuer)
}

func (l *look) obstacleFor(c *certificate, domain string) obstacle {
	l.read(worldTopic)
	r := l.get(c.ref)
	authorization := l.authorizationFor(r.links.byKey["dnsAuthorizations"], domain)
	blocked := l.stuck[domain] || l.stuck[strings.TrimPrefix(domain, "*.")] || c.trouble != NoTrouble
	found := noObstacle
	switch {
	case c.trouble == IssuanceRateLimited:
		return overRate
	case c.trouble == NoTrouble && r.body.object("managed").has("issuanceConfig"):
		return noObstacle
	case authorization != nil && (blocked || !l.hasChallenge(authorization.object("dnsResourceRecord"))):
		found = cnameMismatch
	case blocked:
		found = notServing
	case authorization == nil && !r.body.object("managed").has("dnsAuthorizations"):
		found = l.visibility(c, domain)
	}
	if found == noObstacle && !l.caaAllows(domain, authorization.text("type") == perProjectRecord) {
		return caaForbids
	}
	return found
}

func (l *look) hasChallenge(record object) bool {
	name := domainKey(record.text("name"))
	z := l.zoneFor(name, internet)
	if z == nil {
		return !l.isUndelegated(name)
	}
	data := l.answering(z, name)["CNAME"].texts("rrdatas")
	return len(data) == 1 && domainKey(data[0]) == domainKey(record.text("data"))
}

// visibility checks that every address of a domain leads to the certificate on port 443.
func (l *look) visibility(c *certificate, domain string) obstacle {
	frontends := map[netip.Addr]bool{}
	l.findFrontends(c.ref, frontends)
	answer := l.resolve(domain, internet)
	switch {
	case len(frontends) == 0:
		return notAttached
	case answer.assumed != "":
		return noObstacle
	case len(answer.addresses) == 0:
		return unresolved
	case slices.ContainsFunc(answer.addresses, func(ip netip.Addr) bool { return !frontends[ip] }):
		return notServing
	}
	return noObstacle
}

// findFrontends climbs from a certificate to the addresses that offer it on port 443.
func (l *look) findFrontends(ref refs.Ref, found map[netip.Addr]bool) {
	l.read(topic{ref: ref})
	for user := range l.users[ref] {
		l.read(topic{ref: user})
		switch r := l.get(user); {
		case !r.links.all[ref]:
		case user.Kind == refs.ForwardingRules:
			if portOf(r.body) == 443 {
				found[ipOf(r.body)] = true
			}
		case user.Kind == refs.CertificateMapEntries:
			l.findFrontends(user.Container(), found)
		case ref.Kind == refs.CertificateMaps || !r.body.has("certificateMap"):
			l.findFrontends(user, found)
		}
	}
}

// caaAllows applies the closest CAA set at or above a domain (RFC 8659).
func (l *look) caaAllows(domain string, googleOnly bool) bool {
	for name := range lineage(strings.TrimPrefix(domain, "*.")) {
		z := l.zoneFor(name, internet)
		if z == nil {
			continue
		}
		records := l.answering(z, name)["CAA"].texts("rrdatas")
		if len(records) == 0 {
			continue
		}
		issuers := caaIssuers(records, "issuewild")
		if issuers == nil || !isWildcard(domain) {
			issuers = caaIssuers(records, "issue")
		}
		international := strings.Contains(domain, "xn--") && !googleOnly
		return issuers == nil || slices.Contains(issuers, "pki.goog") && !international || slices.Contains(issuers, "letsencrypt.org") && !googleOnly
	}
	return true
}

func caaIssuers(records []string, tag string) (issuers []string) {
	for _, record := range records {
		if parts := strings.Fields(strings.ToLower(record)); len(parts) > 2 && parts[1] == tag {
			issuer, _, _ := strings.Cut(strings.Trim(parts[2], `"`), ";")
			issuers = append(issuers, issuer)
		}
	}
	return issuers
}

// report writes a certificate's state into its resource. With no obstacles it is active.
func (l *look) report(c *certificate, obstacles []obstacle) {
	r := l.get(c.ref)
	state := managerState
	if c.ref.Kind == refs.SSLCertificates {
		state = computeState
	}
	managed := r.body.object("managed")
	r.setBody(r.body.with(object{"managed": managed.with(state(c, managed.texts("domains"), obstacles))}))
}

var domainStatuses = map[obstacle]string{caaForbids: "FAILED_CAA_FORBIDDEN", overRate: "FAILED_RATE_LIMITED"}

func computeState(c *certificate, domains []string, obstacles []obstacle) object {
	status, failing := object{}, false
	for i, domain := range domains {
		switch {
		case obstacles == nil || obstacles[i] == noObstacle && (c.issued || c.due == never):
			status[domain] = "ACTIVE"
		case obstacles[i] == noObstacle:
			status[domain] = "PROVISIONING"
		case domainStatuses[obstacles[i]] != "":
			status[domain], failing = domainStatuses[obstacles[i]], true
		default:
			status[domain], failing = "FAILED_NOT_VISIBLE", true
		}
	}
	state := "PROVISIONING"
	switch {
	case c.trouble == FailedForGood:
		state = "PROVISIONING_FAILED_PERMANENTLY"
	case c.issued && failing:
		state = "RENEWAL_FAILED"
	case c.issued:
		state = "ACTIVE"
	}
	return object{"status": state, "domainStatus": status}
}

func managerState(c *certificate, domains []string, obstacles []obstacle) object {
	fields := object{"state": "PROVISIONING", "provisioningIssue": nil}
	var attempts []object
	for i, domain := range domains {
		attempt := object{"domain": domain, "state": "AUTHORIZED"}
		switch {
		case obstacles == nil:
		case obstacles[i] == noObstacle:
			attempt["state"] = "AUTHORIZING"
		case obstacles[i] == overRate:
			attempt["state"], attempt["failureReason"] = "FAILED", string(overRate)
			fields["provisioningIssue"] = object{"reason": string(overRate)}
		case obstacles[i] == caaForbids:
			attempt["state"], attempt["failureReason"] = "FAILED", string(caaForbids)
			fields["provisioningIssue"] = object{"reason": "AUTHORIZATION_ISSUE"}
		default:
			attempt["state"], attempt["failureReason"] = "FAILED", "CONFIG"
			attempt["troubleshooting"] = object{"issues": []any{string(obstacles[i])}}
			fields["provisioningIssue"] = object{"reason": "AUTHORIZATION_ISSUE"}
		}
		attempts = append(attempts, attempt)
	}
	fields["authorizationAttemptInfo"] = jsonList(attempts)
	if c.trouble == FailedForGood {
		fields["state"] = "FAILED"
	} else if obstacles == nil {
		fields["state"] = "ACTIVE"
	}
	return fields
}
