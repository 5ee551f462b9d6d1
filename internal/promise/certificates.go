package promise

import (
	"cmp"
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/refs"
)

// certificate is what matters of a version of a certificate of either API.
type certificate struct {
	names      []string // sorted; none if it has expired
	isManaged  bool
	isIssued   bool
	issuedBy   *time.Time // see world.loadingLeft
	needsProxy bool       // it is not issued yet, and will be only while it is attached
}

func (w *world) certificate(h *history, version int) *certificate {
	v := &h.versions[version]
	if v.certificate == nil {
		v.certificate = readCertificate(v.object, w.Now)
	}
	return v.certificate
}

func readCertificate(o body.Object, now time.Time) *certificate {
	c := &certificate{names: body.Elements[string](o, "managed.domains")}
	expiry, _ := time.Parse(time.RFC3339, body.String(o, "expireTime"))
	if c.isManaged = len(c.names) > 0; c.isManaged {
		status := cmp.Or(body.String(o, "managed.status"), body.String(o, "managed.state"))
		// One with an expiry date serves until then, whether its renewal is under way or has failed.
		isLoadBalancerAuthorized := body.Get(o, "managed.dnsAuthorizations") == nil && body.Get(o, "managed.issuanceConfig") == nil
		c.isIssued = status == "ACTIVE" || status == "RENEWAL_FAILED" || !expiry.IsZero()
		c.needsProxy = !c.isIssued && isLoadBalancerAuthorized
	} else {
		c.isIssued = o != nil
		c.names, expiry = readUploaded(o, expiry)
	}
	if !expiry.IsZero() && expiry.Before(now) {
		c.names = nil
	}
	for i, name := range c.names {
		c.names[i] = hostname.Fold(name)
	}
	slices.Sort(c.names)
	return c
}

// readUploaded prefers what the server says of a certificate, unless a write has just replaced it.
func readUploaded(o body.Object, expiry time.Time) ([]string, time.Time) {
	names := append(body.Elements[string](o, "subjectAlternativeNames"), body.Elements[string](o, "sanDnsnames")...)
	text := body.String(o, "selfManaged.pemCertificate")
	if len(names) == 0 {
		text = cmp.Or(text, body.String(o, "selfManaged.certificate"), body.String(o, "certificate"), body.String(o, "pemCertificate"))
	}
	if text == "" {
		return names, expiry
	}
	if chain, err := certset.ParseChain(text); err == nil {
		return chain.Names, chain.NotAfter
	}
	return names, expiry
}

func (c *certificate) has(name string) bool {
	_, found := slices.BinarySearch(c.names, name)
	return found
}

func (h *handshake) isCoveredBy(c *certificate) bool {
	if h.wildcard == "" {
		h.wildcard = wildcardOver(h.host)
	}
	return c.has(h.host) || c.has(h.wildcard)
}

// entryKey is the place of an entry in its map. The primary entry has no host name.
type entryKey struct {
	project, certificateMap, hostname string
}

func entryKeyOf(entry *history, version int) entryKey {
	return entryKey{entry.ref.Project, entry.ref.Parent, hostname.Fold(body.String(entry.versions[version].object, "hostname"))}
}

func (w *world) indexEntries() map[entryKey][]*history {
	entries := w.all(refs.CertificateMapEntries)
	index := make(map[entryKey][]*history, len(entries))
	for _, entry := range entries {
		for version := range entry.versions {
			if key := entryKeyOf(entry, version); entry.exists(version) && !slices.Contains(index[key], entry) {
				index[key] = append(index[key], entry)
			}
		}
	}
	return index
}

// certificatesOf returns the list of a proxy or of an entry.
func (w *world) certificatesOf(holder *history, version int) []*history {
	v := &holder.versions[version]
	if v.list == nil { // every name asks
		v.list = w.linked(holder, version, listField(holder))
	}
	return v.list
}

// certificateLag says how long the certificates that a holder had before a write may still be the ones served.
func (w *world) certificateLag(holder *history) lag {
	return func(version int) time.Duration {
		if m := w.target(holder, version, "certificateMap"); m != nil && m != w.target(holder, version-1, "certificateMap") {
			return mapDelay
		}
		step, before := holder.timeline[version].step, w.certificatesOf(holder, version-1)
		longest := configDelay
		for _, c := range w.certificatesOf(holder, version) {
			if !slices.Contains(before, c) && holder.attachmentOf(version, c).from == noStep {
				longest = max(longest, w.attachLag(c, step))
			}
		}
		return longest
	}
}

// attachLag says how long a step that attaches c takes to spread: longer if there is a key to load.
func (w *world) attachLag(c *history, step int) time.Duration {
	precedesStep := func(wait int) bool { return w.order.follows(step, wait) }
	if w.certificate(c, c.lastMade()).isIssued || slices.ContainsFunc(c.waits, precedesStep) {
		return attachDelay
	}
	return configDelay
}

// A handshake is a client that connects to one listener and asks for one host.
type handshake struct {
	*servedName
	listener *listener
	state    *partialState
	wildcard string // over host, once it is needed
	// wasServed says that the listener served the host at the start.
	wasServed bool
	// isListLingering says that a map was attached just before the plan, and this front end still has the list.
	isListLingering bool
	// fail is called in each state in which the client gets no valid certificate.
	fail func(why string, atFault *history) error
	// saw, if set, is told of each issued certificate that covers the host.
	saw func(listing)
	// offered, if set, is told of each certificate that covers the host, issued or not.
	offered func(*history)
}

func (h *handshake) at(l *listener) error {
	h.listener = l
	return h.state.eachInSlot(l.rules, func(rule *history, version int) error {
		proxy := h.proxyOf(rule, version)
		if !isSecure(proxy) {
			return nil
		}
		return h.state.eachVersion(proxy, h.certificateLag(proxy), func(version int) error { return h.withProxy(proxy, version) })
	}, func() error { return h.fail("may not be listening", l.rules.candidates[len(l.rules.candidates)-1]) })
}

func (h *handshake) withProxy(proxy *history, version int) (err error) {
	m := h.target(proxy, version, "certificateMap")
	switch {
	case !proxy.exists(version):
		return nil
	case m == nil:
		return h.withList(proxy, version)
	}
	if err := h.withMap(m, h.host, wildcardOver(h.host), ""); err != nil {
		return err
	}
	// The list serves until a new map does. A map that takes the place of another leaves no gap.
	attached := since(version, func(v int) bool { return h.target(proxy, v, "certificateMap") == m })
	isFirstMap := attached > 0 && h.target(proxy, attached-1, "certificateMap") == nil
	switch {
	case isFirstMap && !h.replacesServingProxy(proxy, attached):
		h.state.assume(nil, []fact{{proxy.timeline[attached].step, mapDelay}}, func() { err = h.withList(proxy, version) })
	case attached == 0 && h.state.moment == anyTime:
		err = h.state.ifSoonerThan(h.mapLeft(proxy), func() error {
			lingering := *h
			lingering.isListLingering = true
			return lingering.withList(proxy, version)
		})
	}
	return err
}

// replacesServingProxy reports whether this version is a new proxy that takes over from one that served the host.
func (h *handshake) replacesServingProxy(proxy *history, version int) bool {
	return h.wasServed && !proxy.exists(version-1)
}

// withMap tries the entries for each host name in turn. The first that exists decides.
func (h *handshake) withMap(m *history, hostnames ...string) error {
	if len(hostnames) == 0 {
		if !m.isWritten() && !h.WasRead(m.ref.Children(refs.CertificateMapEntries)) {
			return nil
		}
		return h.fail("may have no entry for it", m)
	}
	key := entryKey{m.ref.Project, m.ref.Name, hostnames[0]}
	holds := func(entry *history, version int) bool {
		return entry.exists(version) && entryKeyOf(entry, version) == key
	}
	return h.state.eachInSlot(slot{h.entries[key], h.certificateLag, holds}, h.withList, func() error { return h.withMap(m, hostnames[1:]...) })
}

func (h *handshake) withList(holder *history, version int) error {
	var alternatives []alternative
	for _, c := range h.certificatesOf(holder, version) {
		if !c.exists(0) && !c.isWritten() {
			return nil // it was not read, and may serve anything
		}
		if h.everCovers(c) {
			if h.offered != nil && (h.state.moment == atEnd && holder.attachmentOf(version, c).until == noStep || h.state.moment == atStart && h.holdsAtStart(holder, c)) {
				h.offered(c)
			}
			if h.saw != nil && h.holdsAtStart(holder, c) && h.serves(c, 0) {
				h.saw(listing{c, holder})
			}
			works := func(v int) bool { return h.serves(c, v) && h.isLoaded(c, holder, version) && h.hasSpread(c, v, holder) }
			alternatives = append(alternatives, alternative{c.timeline, renewalLag(c), works, holder.attachmentOf(version, c).until})
		}
	}
	return h.state.ifAllFail(alternatives, func() error { return h.fail("may have no certificate that serves it", holder) })
}

// renewalLag lets a certificate that is replaced in place linger, but not one that is made or deleted.
func renewalLag(c *history) lag {
	return func(version int) time.Duration {
		if c.exists(version) && c.exists(version-1) {
			return attachDelay
		}
		return 0
	}
}

func (h *handshake) everCovers(c *history) bool {
	for version := range c.versions {
		if h.isCoveredBy(h.certificate(c, version)) {
			return true
		}
	}
	return false
}

func (h *handshake) serves(c *history, version int) bool {
	read := h.certificate(c, version)
	if !h.isCoveredBy(read) {
		return false
	}
	// At the end every certificate counts, so that a plan cannot pass by never waiting for one.
	return read.isIssued || h.state.moment == atEnd || slices.ContainsFunc(c.waits, func(wait int) bool {
		return wait > c.timeline[madeIn(c, version)].step && h.state.holds(fact{wait, issueDelay})
	})
}

// madeIn returns the version since which c has been the same certificate. A new description or label leaves it so.
func madeIn(c *history, version int) int {
	isSameIn := func(v int, field string) bool {
		return body.Equal(c.versions[v].object[field], c.versions[version].object[field])
	}
	return since(version, func(v int) bool {
		return c.exists(v) && isSameIn(v, "managed") && isSameIn(v, "selfManaged") && isSameIn(v, "certificate")
	})
}

// hasSpread reports whether a certificate has got over what was done to it before the plan.
func (h *handshake) hasSpread(c *history, version int, holder *history) bool {
	return h.state.moment != anyTime || madeIn(c, version) > 0 || h.isListLingering || h.state.hasWaited(h.spreadLeft(listing{c, holder}))
}

// isLoaded reports whether a certificate has been attached for long enough to serve alone.
// One that took the place of others in a single write has: they linger until it serves.
func (h *handshake) isLoaded(c, holder *history, version int) bool {
	if attachment := holder.attachmentOf(version, c); attachment.from != noStep {
		return !attachment.isUncertain && h.state.holds(fact{attachment.from, h.attachLag(c, attachment.from)})
	}
	attached := since(version, func(v int) bool { return h.uses(holder, v, c) })
	if attached == 0 || h.replacesInOneWrite(holder, attached) {
		return true
	}
	change := holder.timeline[attached]
	return h.state.holds(fact{change.step, h.certificateLag(holder)(attached)}) || h.state.holds(fact{step: change.proof})
}

// replacesInOneWrite reports whether the write that makes a version also takes away what served the host.
func (h *handshake) replacesInOneWrite(holder *history, version int) bool {
	if !holder.exists(version - 1) {
		return !isSecure(holder) || h.replacesServingProxy(holder, version)
	}
	if h.target(holder, version-1, "certificateMap") != nil && h.target(holder, version, "certificateMap") == nil {
		return true
	}
	return slices.ContainsFunc(h.certificatesOf(holder, version-1), func(old *history) bool {
		return h.everCovers(old) && !h.uses(holder, version, old)
	})
}
