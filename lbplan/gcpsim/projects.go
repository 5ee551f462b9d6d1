package gcpsim

import (
	"regexp"
	"strconv"

	"github.com/safelb/safelb/refs"
)

// projects pairs project IDs with their numbers. Every project exists.
type projects struct {
	firstNumber string // goes to the first project that is named
	numbers     map[string]string
	ids         map[string]string
}

var projectPattern = regexp.MustCompile(`^[a-z0-9][-a-z0-9.:]{0,99}$`)

func newProjects() projects {
	return projects{firstNumber: "123456789012", numbers: map[string]string{}, ids: map[string]string{}}
}

func (p *projects) projectID(idOrNumber string) string {
	if id, ok := p.ids[idOrNumber]; ok {
		return id
	}
	return idOrNumber
}

func (p *projects) projectNumber(id string) string {
	number, ok := p.numbers[id]
	if !ok {
		switch {
		case refs.Ref{Project: id}.HasProjectNumber():
			return id
		case len(p.numbers) == 0:
			number = p.firstNumber
		default:
			number = strconv.FormatUint(1e11+hash([]byte(id))%9e11, 10)
		}
		p.numbers[id], p.ids[number] = number, id
	}
	return number
}

// numbered spells ref as Certificate Manager spells references.
func (p *projects) numbered(ref refs.Ref) refs.Ref {
	ref.Project = p.projectNumber(ref.Project)
	return ref
}
