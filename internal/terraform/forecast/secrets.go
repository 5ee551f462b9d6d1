package forecast

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/routes"
)

const hidden = "(sensitive value)"

// A secret word shorter than this is hidden only where it stands alone, as it is part of too many others.
const leastInWords = 6

var word = regexp.MustCompile(`[^\s"'(){}\[\],;=/:]*[^\s"'(){}\[\],;=/:.]`)

// hideSecrets takes each value that Terraform marks as sensitive out of all that is shown.
func hideSecrets(result *Result, all []*resource) {
	var spellings []string
	for _, r := range all {
		for _, secret := range r.Secrets {
			// A message may fold a name, quote a value, or give only the end of a link.
			folded := strings.TrimPrefix(hostname.Fold(secret), "*.")
			spellings = append(spellings, secret, folded, strings.Trim(strconv.Quote(secret), `"`), path.Base(secret))
		}
	}
	if len(spellings) == 0 {
		return
	}
	spellings = lists.Distinct(spellings)
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	isHiddenAnywhere := func(s string) bool { return len(s) >= leastInWords || len(s) > 1 && word.FindString(s) != s }
	for _, spelling := range lists.Filter(spellings, isHiddenAnywhere) {
		pairs = append(pairs, spelling, hidden)
	}
	long, isSecret := strings.NewReplacer(pairs...), lists.Set(spellings)
	for _, text := range result.texts() {
		*text = long.Replace(word.ReplaceAllStringFunc(*text, func(w string) string {
			if len(w) < leastInWords && isSecret[w] {
				return hidden
			}
			return w
		}))
	}
}

// texts returns all that may hold a value of a resource. An address cannot: Terraform takes no sensitive key.
func (r *Result) texts() (texts []*string) {
	each := func(list []string) {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		texts = append(texts, &f.Subject, &f.Message, &f.Resource, &f.Text, &f.HCL, &f.Spec)
	}
	each(r.Notes)
	for i := range r.Moves {
		m := &r.Moves[i]
		texts = append(texts, &m.URLMap)
		for j := range m.Changes {
			for _, result := range []routes.Result{m.Changes[j].Before, m.Changes[j].After} {
				for k := range result.Targets {
					texts = append(texts, &result.Targets[k].Backend)
				}
				for k := range result.Policies {
					texts = append(texts, &result.Policies[k].Backend)
				}
			}
		}
		for _, undecided := range m.Undecided {
			each(undecided.Before)
			each(undecided.After)
		}
	}
	return texts
}

// withoutValues is for a URL map that holds a secret, which could show in any class or example, in any spelling.
func withoutValues(d routes.Difference) routes.Difference {
	if d.Empty() {
		return d
	}
	all := routes.Undecided{Class: "some requests", Hosts: []string{}, Reason: "the URL map holds a sensitive value, so they are not shown"}
	backend := func(t routes.Target) string { return t.Backend }
	for _, c := range d.Changes {
		all.Before, all.After = append(all.Before, lists.Map(c.Before.Targets, backend)...), append(all.After, lists.Map(c.After.Targets, backend)...)
	}
	for _, u := range d.Undecided {
		all.Before, all.After = append(all.Before, u.Before...), append(all.After, u.After...)
	}
	all.Before, all.After = lists.Distinct(all.Before), lists.Distinct(all.After)
	return routes.Difference{Undecided: []routes.Undecided{all}}
}
