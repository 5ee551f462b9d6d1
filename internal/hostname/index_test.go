package hostname_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/hostname"
)

func TestIndexTakesAnySpelling(t *testing.T) {
	index := hostname.NewIndex([]string{"*.Example.com", "Bücher.test.", "www.example.com"}, strings.Fields)
	for host, want := range map[string]string{
		"WWW.example.com":    "[www.example.com] [www.example.com *.Example.com]",
		"a.example.com.":     "[*.Example.com] [*.Example.com]",
		"*.example.com":      "[*.Example.com] [*.Example.com]",
		"bücher.test":        "[Bücher.test.] [Bücher.test.]",
		"xn--bcher-kva.test": "[Bücher.test.] [Bücher.test.]",
		"a.b.example.com":    "[] []",
	} {
		if got := fmt.Sprint(index.Covering(host), index.ValidFor(host)); got != want {
			t.Errorf("%s: got %s, want %s", host, got, want)
		}
	}
}
