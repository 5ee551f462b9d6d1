package promise

import (
	"strings"
	"testing"

	"github.com/safelb/safelb/refs"
)

func TestUnsafeEdits(t *testing.T) {
	for name, c := range map[string]struct {
		plan func(f *fixture) // starts from fullList
		want string
	}{
		"two take one freed slot": {func(f *fixture) {
			freed := f.enough(1, f.editList(proxy, detach("idle0")), f.editList(proxy, detach("idle1")))
			f.editList(proxy, attach("x"), freed)
			f.editList(proxy, attach("y"), freed)
		}, "could have 16"},
		"a step that frees no slot is counted": {func(f *fixture) {
			f.editList(proxy, attach("x"), f.enough(1, f.editList(proxy, detach("idle0")), f.wait(1)))
		}, "could have 16"},
		"either of two that serve a name may be the last": {func(f *fixture) {
			f.has("sslCertificates/idle0", `{'subjectAlternativeNames': ['%s']}`, www)
			f.editList(proxy, detach("old"))
			f.editList(proxy, detach("idle0"))
		}, "would not be afterwards"},
		"any one of two waits is taken for both": {func(f *fixture) {
			f.has("sslCertificates/idle0", newCertificate)
			f.editList(proxy, detach("old"), f.wait(30, f.enough(1, f.await(AwaitIssued, "sslCertificates/idle0"), f.wait(1))))
		}, "no certificate that serves it"},
		"the list is emptied": {func(f *fixture) {
			f.has(proxy, `{'urlMap': 'main', 'sslCertificates': ['old']}`)
			f.editList(proxy, detach("old"))
		}, "left with no certificate"},
		"one is detached twice": {func(f *fixture) {
			f.editList(proxy, detach("idle0"))
			f.editList(proxy, detach("idle0"))
		}, "may be done already"},
		"an heir is detached": {func(f *fixture) {
			f.editList(proxy, ListEdit{Detach: detach("idle0").Detach, Heirs: detach("idle1").Detach})
			f.editList(proxy, detach("idle1"))
		}, "undone by another step"},
		"the kinds are mixed": {func(f *fixture) {
			f.has("certificates/c", `{}`)
			f.editList(proxy, ListEdit{Attach: []refs.Ref{ref("certificates/c")}}, f.editList(proxy, detach("idle0")))
		}, "would mix"},
		"what is attached does not exist": {func(f *fixture) {
			f.editList(proxy, attach("missing"), f.editList(proxy, detach("idle0")))
		}, "could be missing"},
		"a whole write repeats one": {func(f *fixture) {
			f.write(Merge, proxy, `{'sslCertificates': ['old', 'old']}`)
		}, "twice"},
		"an edit beside a whole write": {func(f *fixture) {
			f.write(Merge, proxy, `{'quicOverride': 'ENABLE'}`)
			f.editList(proxy, detach("idle0"))
		}, "before an earlier write"},
		"a whole write after an edit": {func(f *fixture) {
			f.write(Merge, proxy, `{'quicOverride': 'ENABLE'}`, f.editList(proxy, detach("idle0")))
		}, "would be rewritten"},
	} {
		f := fullList()
		f.has("sslCertificates/x", `{}`)
		f.has("sslCertificates/y", `{}`)
		c.plan(f)
		if _, err := verdict(t, &f.Input); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
