// Package hostname compares host names, which DNS and Google's APIs spell in any case,
// with or without a final dot.
package hostname

import "strings"

// Fold returns the spelling in which two names are compared: lower case, with no final dot.
func Fold(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
