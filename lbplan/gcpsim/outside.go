package gcpsim

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
)

// The snapshot keys for what lies behind a load balancer and outside its project's Compute resources.
const (
	absentKey      = "_absent"
	deniedKey      = "_denied"
	attachmentsKey = "_attachments"
)

// outside is what is known of Cloud Run, of service attachments and of other projects' backends.
type outside struct {
	described      refSet          // collections that hold only what the snapshot or a setter gave
	absent, denied refSet          // single resources, as a snapshot recorded them
	homeProjects   map[string]bool // projects whose load balancers are simulated
	attachments    map[string]string
	connections    map[refs.Ref]pscConnection
}

func newOutside() outside {
	return outside{refSet{}, refSet{}, refSet{}, map[string]bool{}, map[string]string{}, map[refs.Ref]pscConnection{}}
}

// lentKinds are those that a load balancer can use from another project.
var lentKinds = setOf(refs.BackendServices, refs.BackendBuckets, refs.NetworkEndpointGroups, refs.InstanceGroups)

// resource returns the one resource that a call is about, or the zero Ref.
func (c *call) resource() refs.Ref {
	path := c.path
	if c.service == refs.Compute && c.last() == "getHealth" {
		path = path[:len(path)-1]
	}
	ref, err := refs.Parse("projects/" + c.project + "/" + strings.Join(path, "/"))
	if err != nil {
		return refs.Ref{}
	}
	return ref
}

// checkAccess refuses to show another project's backend that the simulator was told nothing of.
// Requests to such a backend succeed, so a 404 would be false.
func (s *Server) checkAccess(c *call) *apiError {
	if c.isWrite() || c.method == http.MethodGet && slices.Contains(c.path, string(refs.URLMaps)) {
		s.homeProjects[c.project] = true
		return nil
	}
	ref := c.resource()
	isForeign := lentKinds[ref.Kind] && len(s.homeProjects) > 0 && !s.homeProjects[ref.Project]
	isUnknown := isForeign && !s.described[ref.Collection()] && !s.absent[ref]
	if s.get(ref) == nil && (isUnknown || s.denied[ref]) {
		return permissionDenied(c)
	}
	return nil
}

// noteCollections takes in which collections a snapshot has, even if they are empty.
func (s *Server) noteCollections(collections []refs.Ref) {
	for _, of := range collections {
		of.Project = s.projectID(of.Project)
		s.described[of] = true
		if of.Kind == refs.URLMaps {
			s.homeProjects[of.Project] = true
		}
	}
}

func (o *outside) readOutside(key string, value []byte) error {
	if key == attachmentsKey {
		var statuses map[string]string
		if json.Unmarshal(value, &statuses) != nil {
			return errors.New("expected an object from service attachments to statuses such as PENDING")
		}
		for attachment, status := range statuses {
			o.attachments[attachmentKey(attachment)] = status
		}
		return nil
	}
	var listed []refs.Ref
	if json.Unmarshal(value, &listed) != nil {
		return errors.New("expected a list of paths")
	}
	set := setOf(slices.DeleteFunc(listed, func(ref refs.Ref) bool { return ref.Name == "" })...)
	if key == absentKey {
		o.absent = set
	} else {
		o.denied = set
	}
	return nil
}

// saveOutside adds to a snapshot what its lists of resources do not say.
func (s *Server) saveOutside(snapshot object) {
	for of := range s.described {
		isOutside := of.Kind == refs.CloudRunServices || of.Kind == refs.CertificateIssuanceConfigs || lentKinds[of.Kind] && len(s.homeProjects) > 0 && !s.homeProjects[of.Project]
		if isOutside && s.size(of) == 0 {
			snapshot[of.String()] = []any{}
		}
	}
	for key, set := range map[string]refSet{absentKey: s.absent, deniedKey: s.denied} {
		if len(set) > 0 {
			snapshot[key] = sortedRefs(set)
		}
	}
	if len(s.attachments) > 0 {
		snapshot[attachmentsKey] = s.attachments
	}
}
