package intent

import (
	"regexp"
	"strings"
)

// variable matches ${NAME} anywhere, and a whole value of $NAME, $(NAME), %NAME% or {{ NAME }}.
var variable = regexp.MustCompile(`\$\{.*\}|^(\$[A-Z_][A-Z0-9_]*|\$\(.*\)|%[A-Z_][A-Z0-9_]*%|\{\{.*\}\})$`)

const unexpandedAdvice = "it is a variable that was never filled in, and would replace the secret that works. In a spec file, write {fromEnv: NAME}"

// isUnexpanded reports whether a secret is only a template's stand-in for one.
func isUnexpanded(secret string) bool { return variable.MatchString(strings.TrimSpace(secret)) }
