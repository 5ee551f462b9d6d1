package cloudapi

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"

	"cloud.google.com/go/auth"
	"golang.org/x/oauth2"
)

// TokenError is a failure to get the access token that a request needs.
type TokenError struct{ Err error }

// Error gives the cause.
func (e *TokenError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *TokenError) Unwrap() error { return e.Err }

type markedTokenSource struct{ source oauth2.TokenSource }

func (s markedTokenSource) Token() (*oauth2.Token, error) {
	token, err := s.source.Token()
	if err != nil {
		return nil, &TokenError{err}
	}
	return token, nil
}

// markTokenErrors returns a client whose failures to get a token can be told from those of the
// network. Google's libraries report a failed token exchange or impersonation as plain text.
func markTokenErrors(client *http.Client) *http.Client {
	transport, ok := client.Transport.(*oauth2.Transport)
	if !ok || transport.Source == nil {
		return client
	}
	marked := *client
	marked.Transport = &oauth2.Transport{Source: markedTokenSource{transport.Source}, Base: transport.Base}
	return &marked
}

var (
	// authLibraryPrefix starts the errors of Google's newer library, whose transport cannot be marked.
	authLibraryPrefix = regexp.MustCompile(`^(auth|credentials|impersonate|oauth2)[/\w]*: `)
	// tokenServerTrouble is how both libraries say that the token's server is busy or cannot be reached.
	tokenServerTrouble = regexp.MustCompile(`(status code|GCE metadata) "?(5\d\d|408|429)\b|dial tcp|connection reset|i/o timeout|handshake timeout|deadline exceeded|\bEOF$`)
)

func isTokenError(err error) bool {
	if is[*TokenError](err) || is[*auth.Error](err) || is[*oauth2.RetrieveError](err) {
		return true
	}
	failed, ok := errors.AsType[*url.Error](err)
	return ok && authLibraryPrefix.MatchString(failed.Err.Error())
}

// tokenMayComeLater reports whether the token's server failed, rather than refused.
func tokenMayComeLater(err error) bool {
	if refused, ok := errors.AsType[*auth.Error](err); ok && refused.Response != nil {
		return isServerTrouble(refused.Response.StatusCode)
	}
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.Response != nil {
		return isServerTrouble(refused.Response.StatusCode)
	}
	return tokenServerTrouble.MatchString(err.Error())
}

func isServerTrouble(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}
