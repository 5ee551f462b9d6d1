package lbplan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const planVersion = 1

var errNoPlan = errors.New("there is no plan")

// ReadPlan reads a plan that was saved as JSON, and checks that it is whole.
// If the plan uploads a secret, [Plan.Bind] must supply it before the plan is applied.
func ReadPlan(r io.Reader) (*Plan, error) {
	var p Plan
	err := decodeFile(r, &p)
	switch {
	case p.Version > planVersion:
		return nil, fmt.Errorf("plan format %d: %w", p.Version, ErrNewerFormat)
	case err != nil:
		return nil, fmt.Errorf("not a saved plan: %w", err)
	case p.Version < 1:
		return nil, errors.New("not a saved plan: it has no version")
	}
	if err := p.Check(); err != nil {
		return nil, err
	}
	return &p, nil
}

// Check reports whether the plan still matches its digest and is a well-formed graph.
func (p *Plan) Check() error {
	if p == nil {
		return errNoPlan
	}
	digest, err := p.digest()
	if err != nil || digest != p.Digest {
		return ErrAltered
	}
	_, err = graphOf(p.Steps)
	return err
}

func (p *Plan) digest() (string, error) {
	head := *p
	head.Digest, head.Steps = "", nil
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	err := encoder.Encode(&head)
	for i := 0; i < len(p.Steps) && err == nil; i++ {
		err = encoder.Encode(&p.Steps[i])
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil)), err
}

// Seal sets the plan's version and digest. A plan that was built or edited by hand
// needs it before it can be applied, and is still verified then. One that no longer
// matches the digest that it had becomes [Plan.Edited].
func (p *Plan) Seal() (err error) {
	if p == nil {
		return errNoPlan
	}
	if p.Digest != "" && p.Check() != nil {
		p.Edited = true
	}
	p.Version = planVersion
	p.Digest, err = p.digest()
	return err
}
