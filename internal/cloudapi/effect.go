package cloudapi

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// checkExpected returns ErrStale unless a write finds its resource as it expects.
// An empty digest is that of a resource which the plan has created.
func checkExpected(w *lbplan.Write, digest string, live body.Object) error {
	switch {
	case w.Method == lbplan.Insert && live != nil:
		return stalef("%s was created after the plan was made", w.Resource)
	case live == nil && (w.Method == lbplan.Insert || w.Method == lbplan.Delete):
		return nil
	case live == nil:
		return stalef("%s was deleted after the plan was made", w.Resource)
	case digest != "" && !hasDigest(w.Resource.Kind, live, digest):
		return stalef("%s was changed after the plan was made", w.Resource)
	default:
		return nil
	}
}

// hasDigest allows for a Private Service Connect group that had no status yet when the digest was taken.
func hasDigest(kind refs.Kind, live body.Object, digest string) bool {
	if digest == kinds.Digest(kind, live) {
		return true
	}
	writable := kinds.Of(kind).Writable(live)
	if len(body.As[body.Object](writable, "pscData")) == 0 {
		delete(writable, "pscData")
	}
	return digest == kinds.Digest(kind, writable)
}

// written returns the fields that a write sets on its resource and that can be read back.
func written(w *lbplan.Write) body.Object {
	kind := kinds.Of(w.Resource.Kind)
	switch w.Method {
	case lbplan.Insert, lbplan.Delete, lbplan.AttachEndpoints, lbplan.DetachEndpoints:
		return nil
	case lbplan.Update, lbplan.Patch:
	default:
		return kind.FieldsSetBy(string(w.Method), w.Body)
	}
	fields := kind.Writable(w.Body)
	body.Delete(fields, "name")
	body.Delete(fields, kind.InputOnly...)
	for path := range kind.Secrets {
		body.Delete(fields, path)
	}
	return fields
}

// tookEffect reports whether live shows the write, which found the resource as before.
func tookEffect(w *lbplan.Write, before, live body.Object) bool {
	switch {
	case w.Method == lbplan.Delete || live == nil:
		return w.Method == lbplan.Delete && live == nil
	case w.Method == lbplan.Insert:
		// The server rewrites much of a new resource, but not its description, which has the mark.
		return body.String(live, "description") == body.String(w.Body, "description")
	default:
		fields := written(w)
		return fields != nil && kinds.Digest(w.Resource.Kind, before) != kinds.Digest(w.Resource.Kind, live) && holds(live, fields)
	}
}

// aloneExplains reports whether the write accounts for all that differs between before and after.
func aloneExplains(w *lbplan.Write, before, after body.Object) bool {
	if w.Method == lbplan.Insert {
		return tookEffect(w, nil, after)
	}
	kind, fields := kinds.Of(w.Resource.Kind), written(w)
	notDefault := kind.Normal(kind.Writable(after)) // a field that is dropped may read back as its default
	for _, field := range kind.Changed(kind.Writable(before), kind.Writable(after)) {
		_, isWritten := fields[field]
		isDropped := notDefault[field] == nil && (w.Method == lbplan.Update || endsMigration(fields, field))
		isDefault := before[field] == nil && isFilledIn(kind, field)
		if !isWritten && !isDropped && !isDefault {
			return false
		}
	}
	return after != nil && holds(after, fields)
}

// endsMigration reports whether a field is a migration's state, and the written fields
// change the scheme, upon which the server may drop it.
func endsMigration(written body.Object, field string) bool {
	return written["loadBalancingScheme"] != nil && strings.HasSuffix(field, "MigrationState")
}

// isFilledIn reports whether the server may add the object in a field by itself,
// as it adds cdnPolicy when the CDN is turned on.
func isFilledIn(kind *kinds.Kind, field string) bool {
	for path := range kind.Defaults {
		if strings.HasPrefix(path, field+".") {
			return !slices.Contains(kind.Sets, field) // a list has defaults only inside its elements
		}
	}
	return false
}

// holds reports whether a live value says what was sent, allowing for what the server
// adds, leaves out as empty, reorders or respells.
func holds(live, sent any) bool {
	switch sent := sent.(type) {
	case body.Object:
		o, _ := live.(body.Object)
		for field, v := range sent {
			if !holds(o[field], v) {
				return false
			}
		}
		return true
	case []any:
		elements, _ := live.([]any)
		for i, v := range sent {
			matches := func(element any) bool { return holds(element, v) }
			if len(elements) != len(sent) || !matches(elements[i]) && !slices.ContainsFunc(elements, matches) {
				return false
			}
		}
		return len(elements) == len(sent)
	case nil:
		// A cleared field may read back as its default, which cannot be told here.
		return true
	}
	if live == nil {
		return sent == "" || sent == false || sent == 0.0 || sent == "0"
	}
	return body.Equal(live, sent) || sameResource(live, sent)
}

func sameResource(a, b any) bool {
	textA, _ := a.(string)
	textB, _ := b.(string)
	first, errA := refs.Parse(textA)
	second, errB := refs.Parse(textB)
	if first.HasProjectNumber() || second.HasProjectNumber() {
		first.Project = second.Project
	}
	return errA == nil && errB == nil && first == second
}
