package certset_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/refs"
)

func TestNormalize(t *testing.T) {
	for typed, want := range map[string]string{
		"WWW.Example.COM.": "www.example.com", " *.Example.com ": "*.example.com", "Bücher.example": "xn--bcher-kva.example",
		"r3---sn.example.com": "r3---sn.example.com", "faß.de": "xn--fa-hia.de",
		"": "", "localhost": "", "https://example.com": "", "example.com:443": "", "a.*.example.com": "", "*": "", "*.com": "",
		"a..example.com": "", "example.com..": "", "-a.example.com": "", "a b.example.com": "", "_a.example.com": "", "192.0.2.1": "",
		strings.Repeat("a", 64) + ".com": "",
	} {
		if got, err := certset.Normalize(typed); got != want || (err != nil) != (want == "") {
			t.Errorf("Normalize(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestWildcardCoversOneLabel(t *testing.T) {
	for host, want := range map[string]bool{"a.example.com": true, "*.example.com": true, "example.com": false, "a.b.example.com": false, "*.b.example.com": false} {
		if certset.Covers("*.example.com", host) != want {
			t.Errorf("%s: want %t", host, want)
		}
	}
}

// live reads "NAME=a,b", where the name's first letter gives the state: issued, pending,
// failed, renewal failed, or uploaded. A name that ends in 2 is a retry.
func live(text string) (certificates []*certset.Certificate) {
	states := map[byte]certset.State{'i': certset.Issued, 'u': certset.Issued, 'f': certset.Failed, 'r': certset.RenewalFailed}
	for _, field := range strings.Fields(text) {
		name, names, _ := strings.Cut(field, "=")
		certificates = append(certificates, &certset.Certificate{
			Ref: refs.Ref{Name: name}, Names: strings.Split(names, ","), State: states[name[0]], Managed: name[0] != 'u', Own: true, Retry: strings.HasSuffix(name, "2"),
		})
	}
	return certificates
}

func show(certificates []*certset.Certificate) string {
	var names []string
	for _, c := range certificates {
		switch {
		case !c.Ref.IsZero():
			names = append(names, c.Ref.Name)
		case c.Retry:
			names = append(names, "retry:"+strings.Join(c.Names, ","))
		default:
			names = append(names, "new:"+strings.Join(c.Names, ","))
		}
	}
	return strings.Join(names, " ")
}

// describe gives a plan's writes: the list to start with, if that is new, then what leaves, then what is queued.
func describe(plan certset.ListPlan, attached []*certset.Certificate) string {
	var writes []string
	if !slices.Equal(plan.Start, attached) {
		writes = append(writes, show(plan.Start))
	}
	for _, r := range plan.Retirements {
		write := "-" + show([]*certset.Certificate{r.Old}) + " after " + show(r.Successors)
		if r.Heir != nil {
			write += ", which goes first"
		}
		writes = append(writes, write)
	}
	if len(plan.Queued) > 0 {
		writes = append(writes, "then "+show(plan.Queued))
	}
	if len(plan.Stranded) > 0 {
		writes = append(writes, "stranded: "+show(plan.Stranded))
	}
	if len(plan.HeldUp) > 0 {
		writes = append(writes, "held up: "+show(plan.HeldUp))
	}
	return strings.Join(writes, " | ")
}

func TestPlanList(t *testing.T) {
	for name, c := range map[string]struct{ domains, attached, spare, pinned, want string }{
		"nothing to do":                {"a b", "i=a,b", "", "", ""},
		"appended":                     {"a b c", "i=a,b", "", "", "i new:c"},
		"shared one loses a name":      {"a", "i=a,b", "", "", "i new:a | -i after new:a, which goes first"},
		"unwanted goes at once":        {"a", "ib=b ia=a", "", "", "ia"},
		"an issued one stands first":   {"a c", "ib=b p=c ia=a", "", "", "ia p"},
		"a spare is taken up":          {"a b", "ia=a", "p=b", "", "ia p"},
		"an upload swaps in place":     {"a b", "ia=a ib=b", "", "u=a", "u ib"},
		"replaced once":                {"a b", "ia=a f=b", "", "", "ia retry:b"},
		"never twice":                  {"a b", "ia=a f2=b", "", "", ""},
		"a retry that served":          {"a", "r2=a", "", "", "r2 new:a | -r2 after new:a, which goes first"},
		"the last that serves stays":   {"a", "i=a,b f2=a", "", "", ""},
		"packed when slots are short":  {"a b c d e", "ia=a", "", "", "ia new:b,d new:c,e"},
		"served names stay apart":      {"a b c d x", "i=a,b,z ic=c", "", "", "i ic new:a,b new:d,x | -i after new:a,b"},
		"new names wait for a slot":    {"a b c x", "ia=a,y ib=b,z ic=c", "", "", "ia ib ic new:a,b | -ia after new:a,b | -ib after new:a,b | then new:x"},
		"each leaves by itself":        {"a b", "ra=a rb=b", "", "", "ra rb retry:a retry:b | -ra after retry:a, which goes first | -rb after retry:b, which goes first"},
		"successors do not mix":        {"a b c d", "ia=a,b,y ic=c,d,z", "", "", "ia ic new:a,b new:c,d | -ia after new:a,b, which goes first | -ic after new:c,d, which goes first"},
		"a wildcard waits for no name": {"b.a.io *.a.io", "r=*.a.io p=b.a.io", "", "", "r p retry:*.a.io | -r after retry:*.a.io, which goes first"},
		"a successor is never queued":  {"*.a.io b x", "ia=w.a.io ib=b,z", "", "", "ia ib new:b new:*.a.io | -ia after new:*.a.io, which goes first | -ib after new:b, which goes first | then new:x"},
	} {
		desired := certset.Wish{Domains: strings.Fields(c.domains), Attached: live(c.attached), Spare: live(c.spare), Pinned: live(c.pinned)}
		plan, err := certset.PlanList(desired, 4)
		if got := describe(plan, desired.Attached); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestFailingNamesAreParted(t *testing.T) {
	for name, c := range map[string]struct{ domains, attached, failing, want string }{
		"with room":                          {"a b x", "ia=a p=b,x", "x", "ia new:b new:x"},
		"with room for two":                  {"a b c x y", "ia=a p=b,x,c,y", "x y", "ia new:b,c new:x,y"},
		"two trade names":                    {"a b c x y", "ia=a pb=b,x pc=c,y", "x y", "ia new:b,c new:x,y"},
		"one joins another":                  {"a b x y", "ia=a px=x p=b,y", "x y", "ia new:b new:x,y"},
		"by an interim one in the free slot": {"a b c x", "ia=a ib=b p=c,x", "x", "ia ib p new:c | -new:c after p"},
		"until the shared one is issued":     {"a b c x", "ia=a ib=b p=c,x ic=c", "x", "-ic after p"},
		"even if none fails any more":        {"a b c x", "ia=a ib=b p=c,x ic=c", "", "-ic after p"},
		"and then the interim one goes":      {"a b c x", "ia=a ib=b ip=c,x ic=c", "", "-ic after ip"},
		"a rotation preempts the shared":     {"a b c x", "ra=a ib=b p=c,x ic=c", "x", "ra ib ic retry:a | -ic after p | -ra after retry:a | then p"},
		"for good once there is room":        {"a c x", "ia=a p=c,x ic=c", "x", "ia ic new:x"},
		"two make room by sharing":           {"a n x y", "ia=a px=x py=y", "x y", "ia new:n new:x,y"},
		"one becomes preemptible":            {"a b n x", "ia=a ib=b px=x", "x", "ia ib new:n new:n,x | -new:n after new:n,x"},
		"an interim one loses a name":        {"a b c x", "ia=a ib=b p=c,d,x ic=c,d", "x", "ia ib ic new:c | -new:c after new:c,x | -ic after new:c | then new:c,x"},
		"a preemptible one fails for good":   {"a b c x", "ia=a ib=b f=c,x ic=c", "x", "ia ib ic retry:c,x | -ic after retry:c,x"},
		"and so does its retry":              {"a b c x", "ia=a ib=b f2=c,x ic=c", "x", ""},
		"which then gives up its slot":       {"a b c x", "ra=a ib=b f2=c,x ic=c", "x", "ra ib ic retry:a | -ra after retry:a"},
		"never with no slot at all":          {"a b c x", "ia=a ib=b i=c,x,z p=c,x", "x", "-i after p | held up: p"},
		"all fail":                           {"a x y", "ia=a p=x,y", "x y", ""},
		"in a replacement":                   {"a b c x", "r=a,x,b ic=c", "x", "r ic retry:a,b retry:x | -r after retry:a,b retry:x"},
		"from its domain":                    {"a.io *.a.io", "p=a.io,*.a.io", "*.a.io", "new:a.io new:*.a.io"},
		"after a failed retry":               {"a b x", "ia=a f2=b,x", "x", "ia f2 new:b"},
		"a successor lends its slot":         {"a b x", "rx=x rb=b ia=a p2=x", "x", "rx rb ia retry:b | -rx after p2 | -rb after retry:b | then p2"},
		"a new name does not queue":          {"x y n", "ix=x,v iy=y,w px=x py=y", "x y", "ix iy py new:n | -ix after px, which goes first | -iy after py, which goes first | then px | stranded: px"},
		"not left in front":                  {"a x", "p=x ia=a", "x", "ia p"},
		"a slow one may lead":                {"a x", "p=x ia=a", "", ""},
	} {
		desired := certset.Wish{Domains: strings.Fields(c.domains), Attached: live(c.attached), Failing: strings.Fields(c.failing)}
		plan, err := certset.PlanList(desired, 4)
		if got := describe(plan, desired.Attached); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestInterruptedRotationBesideAnInterimCertificateGoesOn(t *testing.T) {
	desired := certset.Wish{Domains: strings.Fields("a b c x"), Attached: live("iaz=a,z ib=b ic=c pa=a"), Spare: live("p=c,x")}
	plan, err := certset.PlanList(desired, 4)
	if got := describe(plan, desired.Attached); err != nil || got != "-ic after p | -iaz after pa | then p" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestStuckRotationBesideAnInterimCertificateGoesOn(t *testing.T) {
	desired := certset.Wish{Domains: strings.Fields("a y b c x"), Failing: []string{"y"}, Attached: live("iaz=a,y,z ib=b ic=c pa=a,y"), Spare: live("p=c,x")}
	plan, err := certset.PlanList(desired, 4)
	if got := describe(plan, desired.Attached); err != nil || got != "-ic after p | -iaz after pa | then p | stranded: p | held up: pa" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestInterimCertificateMakesRoomForAnUpload(t *testing.T) {
	desired := certset.Wish{Domains: strings.Fields("a b c x"), Attached: live("ia=a ip=c,x ic=c"), Pinned: live("u=b")}
	plan, err := certset.PlanList(desired, 4)
	if got := describe(plan, desired.Attached); err != nil || got != "ia ip ic u | -ic after ip" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNameServedFromElsewhereIsNotNew(t *testing.T) {
	plan, err := certset.PlanList(certset.Wish{Domains: strings.Fields("a w x y z"), Serving: live("u=a")}, 4)
	if got := show(plan.Start); err != nil || got != "new:a new:w,y new:x,z" {
		t.Errorf("got %q, %v", got, err)
	}
	plan, err = certset.PlanList(certset.Wish{Domains: strings.Fields("a w x"), Serving: live("u=a"), Failing: []string{"x"}}, 3)
	if got := show(plan.End()); err != nil || got != "new:a new:w,x" {
		t.Errorf("with a failing name, got %q, %v", got, err)
	}
}

func TestStuckCertificateYieldsOnlyToANewerOne(t *testing.T) {
	for age, want := range map[time.Duration]string{time.Hour: "px", -time.Hour: "py"} {
		attached, spare := live("ix=x,v iy=y,w px=x"), live("py=y")
		spare[0].Created = attached[2].Created.Add(age)
		plan, err := certset.PlanList(certset.Wish{Domains: []string{"x", "y"}, Attached: attached, Spare: spare, Failing: []string{"x"}}, 3)
		if err != nil || show(plan.Queued) != want {
			t.Errorf("%s newer: %s is queued, %v", age, show(plan.Queued), err)
		}
	}
}

func TestPlanListRefuses(t *testing.T) {
	if _, err := certset.PlanList(certset.Wish{Domains: []string{"a", "b", "c"}, Attached: live("ia=a ib=b")}, 3); !errors.Is(err, certset.ErrNoSlot) {
		t.Errorf("the last slot was taken: %v", err)
	}
	if _, err := certset.PlanList(certset.Wish{Domains: []string{"a", "b", "c"}, Attached: live("ia=a ib=b,z p=b")}, 3); !errors.Is(err, certset.ErrNoSlot) {
		t.Errorf("the slot that a rotation has borrowed was taken: %v", err)
	}
	if _, err := certset.PlanList(certset.Wish{Domains: []string{strings.Repeat("a", 65)}}, certset.ComputeSlots); !errors.Is(err, certset.ErrLongName) {
		t.Errorf("a long name stands first: %v", err)
	}
}

func TestRateLimitedIsHeld(t *testing.T) {
	attached := live("f=a")
	attached[0].RateLimited = true
	if s := certset.Select(certset.Wish{Domains: []string{"a"}, Attached: attached}); len(s.Final) > 0 || !slices.Equal(s.Held, attached) {
		t.Errorf("%+v", s)
	}
	for _, text := range []string{"p=a,b", "f=a,b"} {
		attached = live(text)
		attached[0].RateLimited = true
		if s := certset.Select(certset.Wish{Domains: []string{"a", "b"}, Attached: attached, Failing: []string{"a"}}); show(append(s.Final, s.Held...)) != show(attached) {
			t.Errorf("%s was parted: %+v", text, s)
		}
	}
}

func ExamplePlanList() {
	shared := &certset.Certificate{Ref: refs.Ref{Name: "shared"}, Names: []string{"old.example.com", "www.example.com"}, State: certset.Issued, Managed: true}
	plan, _ := certset.PlanList(certset.Wish{Domains: []string{"www.example.com"}, Attached: []*certset.Certificate{shared}}, certset.ComputeSlots)
	fmt.Println("a list of", len(plan.Start))
	for _, r := range plan.Retirements {
		fmt.Println(r.Old.Ref.Name, "leaves once this serves:", r.Successors[0].Names)
	}
	// Output:
	// a list of 2
	// shared leaves once this serves: [www.example.com]
}
