package lbplan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

const snapshotVersion = 1

// MarshalJSON writes the state as a snapshot: an object from each collection's path
// to its items. Other keys start with an underscore.
func (s State) MarshalJSON() ([]byte, error) {
	snapshot := map[string]any{"_version": snapshotVersion}
	if !s.ObservedAt.IsZero() {
		snapshot["_observedAt"] = s.ObservedAt
	}
	if s.ProjectNumber != "" {
		snapshot["_projectNumber"] = s.ProjectNumber
	}
	if len(s.Unreachable) > 0 {
		snapshot["_unreachable"] = s.Unreachable
	}
	if len(s.Absent) > 0 {
		snapshot["_absent"] = s.Absent
	}
	if len(s.Denied) > 0 {
		snapshot["_denied"] = s.Denied
	}
	if len(s.Down) > 0 {
		snapshot["_down"] = s.Down
	}
	if len(s.Quotas) > 0 {
		snapshot["_quotas"] = s.Quotas
	}
	if !s.History.ReadAt.IsZero() {
		snapshot["_history"] = s.History
	}
	for collection, items := range s.collections {
		snapshot[collection.String()] = items
	}
	return json.Marshal(snapshot)
}

// ReadSnapshot reads a snapshot. A collection that it lacks is taken to be empty.
func ReadSnapshot(r io.Reader) (*State, error) {
	var snapshot map[string]json.RawMessage
	if err := decodeFile(r, &snapshot); err != nil {
		return nil, fmt.Errorf("not a snapshot: %w", err)
	}
	var version int
	if json.Unmarshal(snapshot["_version"], &version) == nil && version > snapshotVersion {
		return nil, fmt.Errorf("snapshot format %d: %w", version, ErrNewerFormat)
	}
	s := &State{}
	for _, key := range slices.Sorted(maps.Keys(snapshot)) {
		if err := s.readEntry(key, snapshot[key]); err != nil {
			return nil, fmt.Errorf("snapshot key %.200q: %w", key, err)
		}
	}
	return s, nil
}

// UnmarshalJSON reads a snapshot, as [ReadSnapshot] does, in place of all that the state held.
func (s *State) UnmarshalJSON(data []byte) error {
	if s == nil {
		return errNoState
	}
	read, err := ReadSnapshot(bytes.NewReader(data))
	if err == nil {
		*s = *read
	}
	return err
}

func (s *State) readEntry(key string, value []byte) error {
	switch {
	case key == "_observedAt":
		return json.Unmarshal(value, &s.ObservedAt)
	case key == "_projectNumber":
		return json.Unmarshal(value, (*json.Number)(&s.ProjectNumber))
	case key == "_unreachable":
		return json.Unmarshal(value, &s.Unreachable)
	case key == "_absent":
		return json.Unmarshal(value, &s.Absent)
	case key == "_denied":
		return json.Unmarshal(value, &s.Denied)
	case key == "_down":
		return json.Unmarshal(value, &s.Down)
	case key == "_quotas":
		return json.Unmarshal(value, &s.Quotas)
	case key == "_history":
		return json.Unmarshal(value, &s.History)
	case strings.HasPrefix(key, "_"):
		return nil
	}
	collection, err := refs.ParseCollection(key)
	if err != nil {
		return err
	}
	var items []body.Object
	if err := json.Unmarshal(value, &items); err != nil {
		return err
	}
	return s.Add(collection, items...)
}

func decodeFile(r io.Reader, into any) error {
	data, err := body.ReadFile(r, body.MaxFileSize)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
