package gcpsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/refs"
)

// ErrInvalidSnapshot is wrapped by the error of [New] for a snapshot that it cannot load.
var ErrInvalidSnapshot = errors.New("gcpsim: invalid snapshot")

const maxSnapshotSize = 256 << 20

var notInSnapshots = setOf(computeOperations, managerOperations, zoneOperations, zoneChanges)

// Snapshot returns the state as a JSON object from each collection's path to its list.
// It holds no private key.
func (s *Server) Snapshot() []byte {
	s.lock()
	defer s.unlock()
	snapshot := object{"_projectNumber": s.firstNumber, "_observedAt": s.date().Format(time.RFC3339Nano), "_sim": s.facts()}
	if s.tier == StandardTier {
		snapshot[defaultTierKey] = s.tier
	}
	for of := range s.collections {
		if s.size(of) > 0 && !notInSnapshots[of.Kind] {
			snapshot[of.String()] = s.renderAll(s.list(of), false)
		}
	}
	s.saveOutside(snapshot)
	return splice(snapshot)
}

func (s *Server) load(snapshot []byte) error {
	if len(snapshot) > maxSnapshotSize {
		return fmt.Errorf("%w: it is larger than %d bytes", ErrInvalidSnapshot, maxSnapshotSize)
	}
	var top map[string]json.RawMessage
	if err := json.Unmarshal(snapshot, &top); err != nil || top == nil {
		return fmt.Errorf("%w: it is not a JSON object", ErrInvalidSnapshot)
	}
	s.seeding = true
	lists := map[refs.Ref][]object{}
	for _, key := range slices.Sorted(maps.Keys(top)) {
		if err := s.readKey(key, top[key], lists); err != nil {
			return snapshotError(key, err)
		}
	}
	order := slices.SortedFunc(maps.Keys(lists), func(a, b refs.Ref) int {
		return cmp.Or(cmp.Compare(a.Parent, b.Parent), refs.Compare(a, b)) // parents first
	})
	s.pickHomeProject(order)
	s.noteCollections(order)
	var seeded []*resource
	for _, of := range order {
		for i, body := range lists[of] {
			r, err := s.seedResource(of, body.copy())
			if err != nil {
				return snapshotError(indexed(of.String(), i), err)
			}
			seeded = append(seeded, r)
		}
	}
	s.goLive(seeded)
	if err := s.seedHistory(top[historyKey], seeded); err != nil {
		return snapshotError(historyKey, err)
	}
	s.seeding = false
	return nil
}

func snapshotError(where string, err error) error {
	return fmt.Errorf("%w: %.200q: %s", ErrInvalidSnapshot, redactText(where), redactText(err.Error()))
}

func (s *Server) readKey(key string, value json.RawMessage, lists map[refs.Ref][]object) error {
	switch {
	case string(value) == "null":
	case key == "_projectNumber":
		s.firstNumber = cmp.Or(strings.Trim(string(value), `"`), s.firstNumber)
		if !(refs.Ref{Project: s.firstNumber}).HasProjectNumber() {
			return errors.New("it is not a number")
		}
	case key == "_observedAt":
		var at time.Time
		if json.Unmarshal(value, &at) != nil || at.Year() > 9000 {
			return errors.New("it is not an RFC 3339 time before the year 9000")
		}
		if !at.IsZero() {
			s.start = at.UTC()
		}
	case key == defaultTierKey:
		return s.readDefaultTier(value)
	case key == absentKey, key == deniedKey, key == attachmentsKey:
		return s.readOutside(key, value)
	case key == "_sim":
		return s.readFacts(value)
	case !strings.HasPrefix(key, "_"):
		of, err := refs.ParseCollection(key)
		if err != nil {
			return err
		}
		var list []object
		if decode(value, &list) != nil || notInSnapshots[of.Kind] {
			return errors.New("it is not a list of resources")
		}
		lists[of] = append(lists[of], list...)
	}
	return nil
}

// pickHomeProject gives the snapshot's project number to the project with most collections.
func (s *Server) pickHomeProject(collections []refs.Ref) {
	counts, home := map[string]int{}, ""
	for _, of := range collections {
		if !of.HasProjectNumber() {
			if counts[of.Project]++; counts[of.Project] > counts[home] {
				home = of.Project
			}
		}
	}
	if home != "" {
		s.projectNumber(home)
	}
}

func seedName(kind refs.Kind, body object) string {
	switch kind {
	case refs.RecordSets:
		return domainKey(body.text("name")) + ". " + body.text("type")
	case refs.NetworkEndpoints:
		return endpointName(body.object("networkEndpoint"))
	case refs.DNSKeys:
		return numberedName(cmp.Or(body.text("id"), body.text("type")))
	}
	return seedNamePattern.FindString(path.Base(body.text("name")))
}

var seedNamePattern = regexp.MustCompile(`^\w[-\w.]{0,254}$`)

// seedResource stores a resource as it stands. It fills in what the server would have,
// but applies none of the rules for writes.
func (s *Server) seedResource(of refs.Ref, body object) (*resource, error) {
	of.Project = s.projectID(of.Project)
	ref := of.Named(seedName(of.Kind, body))
	switch {
	case ref.Name == "":
		return nil, errors.New("it has no valid name")
	case s.get(ref) != nil:
		return nil, errors.New("it is listed twice")
	case of.Parent != "" && s.get(of.Container()) == nil:
		return nil, fmt.Errorf("%s is not in the snapshot", of.Container())
	}
	var keys linkKeys
	if kind := computeKinds[ref.Kind]; kind != nil {
		s.backdate(body, computeTime, "creationTimestamp")
		s.identify(ref, body)
		fillDefaults(ref, body)
		sent := body.with(nil)
		stamp(ref.Kind, body)
		body, keys = body.with(sent), kind.links
	} else if kind := managerKinds[ref.Kind]; kind != nil {
		body, keys = canonicalFields(kind.message.ProtoReflect().Descriptor(), body, false), kind.links
		body["name"] = ref.String()
		s.backdate(body, managerTime, "createTime", "updateTime")
	}
	redactKeys(body)
	uses, err := s.seedLinks(ref, body, keys)
	if err == nil {
		err = s.seedKind(ref, body)
	}
	if err != nil {
		return nil, err
	}
	return s.put(ref, body, uses), nil
}

func (s *Server) seedLinks(from refs.Ref, body object, keys linkKeys) (uses links, err error) {
	keys.rewrite(body, "", func(key, field, text string) string {
		ref, parseErr := s.parseLink(text, from)
		switch {
		case parseErr == nil && !keys.allows(key, ref.Kind) && (computeKinds[ref.Kind] != nil || ref.Kind.Service() != refs.Compute):
			err = fmt.Errorf("%s cannot refer to %s", field, ref.Kind)
		case parseErr == nil:
			uses.add(key, ref)
			if from.Kind == refs.URLMaps {
				return ref.Link()
			}
		case text != "" && key != "target": // a target may also be a bundle of Google's APIs
			err = fmt.Errorf("%s: %w", field, parseErr)
		}
		return text
	})
	return uses, err
}

func (s *Server) seedKind(ref refs.Ref, body object) error {
	switch ref.Kind {
	case refs.ManagedZones:
		if !isRecordName(strings.ToLower(body.text("dnsName"))) {
			return errors.New("dnsName is not a name with a final dot")
		}
		body.fill(object{"creationTime": dnsTime(s.start.Add(-day))})
		s.zoneDefaults(body)
		s.indexZone(ref, body)
	case refs.RecordSets:
		z := s.zones[ref.Container()]
		if !z.canHold(body) {
			return errors.New("it needs a type, and a name inside its zone")
		}
		s.addSet(z, recordDefaults(body))
	case refs.DNSAuthorizations:
		s.authorizationDefaults(ref, body)
	case refs.CertificateMapEntries:
		body.fill(object{"state": "ACTIVE"})
	case refs.Addresses:
		if !body.has("address") {
			body["address"] = (&write{server: s, change: change{body: body}}).allocate(false).String()
		}
	case refs.SSLCertificates, refs.Certificates:
		return s.seedCertificate(ref, body)
	}
	return nil
}

// goLive hands the seeded resources to the data plane, and notes what serves.
func (s *Server) goLive(seeded []*resource) {
	for _, r := range seeded {
		r.migration.rollbackUntil = rollbackTime
		switch r.ref.Kind {
		case refs.ManagedZones:
			s.completeZone(s.zones[r.ref])
		case refs.NetworkEndpointGroups:
			if n := s.size(r.ref.Children(refs.NetworkEndpoints)); n > 0 {
				r.body["size"] = n
			}
		case refs.ForwardingRules:
			for _, address := range s.holding(ipOf(r.body), refs.Addresses) {
				s.linkAddress(r, address.ref)
			}
		}
		s.publish(r)
	}
	s.notify()
	for _, r := range seeded {
		s.watchNamesIn(r.ref.Kind, r.body)
		if r.ref.Kind == refs.RecordSets {
			s.watchNode(s.zones[r.ref.Container()], domainKey(r.body.text("name")))
		}
	}
	s.watchNames(slices.Sorted(maps.Keys(s.external))...)
	s.runUntil(0)
}
