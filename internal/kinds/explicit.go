package kinds

import "github.com/safelb/safelb/internal/body"

// SpellOut adds to a request the values that must not be left to the server, wherever
// the request has the object that holds them. result is the resource after the request.
func (k *Kind) SpellOut(request, result body.Object) {
	for _, path := range k.Explicit {
		body.Visit(request, path, func(holder body.Object, field string) {
			value := body.Get(result, path)
			if value == nil && !findsPortElsewhere(holder) {
				value = k.Defaults[path]
			}
			if value != nil {
				holder[field] = value
			}
		})
	}
}

// findsPortElsewhere reports whether a probe's settings leave no place for a port number.
func findsPortElsewhere(probe body.Object) bool {
	how := body.String(probe, "portSpecification")
	return how != "" && how != "USE_FIXED_PORT" || body.String(probe, "portName") != ""
}
