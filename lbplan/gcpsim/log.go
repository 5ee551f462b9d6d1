package gcpsim

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Request is one API request and its outcome.
type Request struct {
	At     float64         `json:"at"` // simulated seconds since the start
	Method string          `json:"method"`
	Path   string          `json:"path"` // with the query
	Body   json.RawMessage `json:"body"` // with secrets redacted; nil if there is none, or it is not JSON
	Status int             `json:"status"`
	Reason string          `json:"reason,omitempty"` // of an error
	Fault  FaultKind       `json:"fault,omitempty"`  // the injected fault that hit it
}

// Log returns every API request so far, in the order of their answers.
func (s *Server) Log() []Request {
	s.lock()
	log := slices.Clone(s.log)
	s.unlock()
	for i, r := range log {
		log[i] = r.redacted()
	}
	return log
}

const redactedText = "REDACTED"

var (
	secretFields = setOf("privateKey", "pemPrivateKey", "private_key", "pem_private_key",
		"oauth2ClientSecret", "oauth2_client_secret", "keyValue", "accessKey")
	privateKeyPEM = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)
)

func (r Request) redacted() Request {
	var body any
	if len(r.Body) == 0 || decode(r.Body, &body) != nil {
		r.Body = nil
	} else {
		r.Body = encode(redact(body))
	}
	return r
}

// redact blanks the secrets in a decoded value, in place.
func redact(value any) any {
	switch v := value.(type) {
	case string:
		return redactText(v)
	case []any:
		for i := range v {
			v[i] = redact(v[i])
		}
	default:
		o := asObject(v)
		for key, field := range o {
			if o[key] = redact(field); secretFields[key] && field != nil {
				o[key] = redactedText
			}
		}
	}
	return value
}

// redactText catches a key that was pasted into the wrong field.
func redactText(text string) string {
	if !strings.Contains(text, "PRIVATE KEY") {
		return text
	}
	return privateKeyPEM.ReplaceAllString(text, redactedText)
}
