package intent

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/placeholder"
)

// variable matches ${NAME} anywhere, and a whole value of $NAME, $(NAME), %NAME% or {{ NAME }}.
var variable = regexp.MustCompile(`\$\{.*\}|^(\$[A-Z_][A-Z0-9_]*|\$\(.*\)|%[A-Z_][A-Z0-9_]*%|\{\{.*\}\})$`)

const unexpandedAdvice = "it is a variable that was never filled in, and would replace the secret that works. In a spec file, write {fromEnv: NAME}"

// hideSecrets checks each secret that a resource states, and puts a placeholder there.
func (in reader) hideSecrets(r *Resource) {
	for _, secret := range slices.Sorted(maps.Keys(kinds.Of(r.Kind).Secrets)) {
		body.Visit(r.Stated, secret, func(holder body.Object, field string) {
			if value, ok := holder[field].(string); ok {
				in.At(r.Path).RefuseIf(strings.TrimSpace(value) == "", secret,
					"it is empty, and would replace the secret that works. Give the secret, or leave the field out to keep the live one")
				in.At(r.Path).RefuseIf(isUnexpanded(value), secret, unexpandedAdvice)
				holder[field] = placeholder.Secret(value)
			}
		})
	}
}

// isUnexpanded reports whether a secret is only a template's stand-in for one.
func isUnexpanded(secret string) bool { return variable.MatchString(strings.TrimSpace(secret)) }
