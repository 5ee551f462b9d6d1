package specfile

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

const (
	longestWord = 64 // nothing longer is a slip of a key or a choice
	longestMenu = 20
)

// synonyms holds, folded, what the API or Terraform calls a key that is spelled quite differently here.
var synonyms = map[string]string{
	"certificate": "certFile", "pemcertificate": "certFile", "privatekey": "keyFile", "pemprivatekey": "keyFile",
	"data": "rrdatas", "value": "rrdatas", "values": "rrdatas", "records": "rrdatas",
	"rrsets": "records", "recordsets": "records", "managedzones": "zones", "domain": "dnsName",
	"privatevisibilityconfig": "networks", "negs": "networkEndpointGroups", "location": "region",
	"sslcertificates": "certificates", "managedsslcertificatedomains": "domains", "certificatemap": "map",
	"forwardingrules": "frontends", "backends": "backendServices",
}

// fold drops what differs between camelCase, snake_case and kebab-case.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}

// nearest returns the name that a word was probably meant to be, or "".
func nearest(word string, names []string) string {
	if len(word) > longestWord {
		return ""
	}
	word = fold(word)
	if synonym, ok := synonyms[word]; ok && slices.Contains(names, synonym) {
		return synonym
	}
	best, least := "", longestWord
	for _, name := range names {
		folded := fold(name)
		distance := levenshtein.ComputeDistance(word, folded)
		part := min(len(word), len(folded)) >= 4 && (strings.Contains(word, folded) || strings.Contains(folded, word))
		if (isSlip(word, folded, distance) || part) && distance < least {
			best, least = name, distance
		}
	}
	return best
}

// isSlip allows a third edit only between long words that start alike: "version" is not "region".
func isSlip(word, name string, distance int) bool {
	if distance == 3 {
		return len(word) >= 6 && len(name) >= 7 && word[0] == name[0]
	}
	return distance <= min(2, (len(word)+2)/3)
}

// suggestion is the end of a message about a word that is not among the names.
func suggestion(meant string, names []string) string {
	switch {
	case meant != "":
		return "; did you mean " + meant + "?"
	case len(names) <= longestMenu:
		return "; use one of " + strings.Join(names, ", ")
	default:
		return ""
	}
}
