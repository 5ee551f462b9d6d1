package lbplan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// plainSpec is a Spec without its JSON methods.
type plainSpec Spec

// MarshalJSON writes the spec as Go has it, which is not the format of a spec file.
// A spec that holds a secret is an error, since the JSON could only leak it or lose it.
func (s Spec) MarshalJSON() ([]byte, error) {
	if secrets := s.secrets(); len(secrets) > 0 {
		return nil, fmt.Errorf("the spec holds a secret in %s: take it out first, and set it again once the spec is read back", secrets[0].path)
	}
	return json.Marshal(plainSpec(s))
}

// UnmarshalJSON reads what [Spec.MarshalJSON] wrote. An unknown field is an error, so that nothing is lost.
func (s *Spec) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*plainSpec)(s)); err != nil {
		return fmt.Errorf("not a Spec as encoding/json writes it (package specfile reads spec files): %w", err)
	}
	return nil
}

// MarshalJSON hides the secret. An empty one stays empty, so that a spec without its secrets can be read back.
func (s Secret) MarshalJSON() ([]byte, error) {
	if s == "" {
		return json.Marshal("")
	}
	return json.Marshal(s.String())
}

// UnmarshalText refuses the text that stands in for a secret, so that it is never taken for one.
func (s *Secret) UnmarshalText(text []byte) error {
	if s == nil {
		return errors.New("there is no secret to read into")
	}
	if string(text) == s.String() {
		return errors.New("the secret was left out when this was written, so it must be set again")
	}
	*s = Secret(text)
	return nil
}
