package body

// Apply returns o after a JSON merge patch (RFC 7396).
func Apply(o, patch Object) Object {
	out := Clone(o)
	for key, v := range patch {
		switch v := v.(type) {
		case nil:
			delete(out, key)
		case Object:
			inner, _ := out[key].(Object)
			out[key] = Apply(inner, v)
		default:
			out[key] = CloneValue(v)
		}
	}
	return out
}

// Patch returns the smallest JSON merge patch that turns from into to.
func Patch(from, to Object) Object {
	patch := Object{}
	for _, key := range Keys(from, to) {
		if Equal(from[key], to[key]) {
			continue
		}
		before, wasObject := from[key].(Object)
		if after, isObject := to[key].(Object); wasObject && isObject {
			patch[key] = Patch(before, after)
		} else {
			patch[key] = CloneValue(to[key])
		}
	}
	return patch
}
