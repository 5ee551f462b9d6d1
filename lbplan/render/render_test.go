package render_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/render"
)

var plan = &lbplan.Plan{
	Project: "acme", Name: "shop", Digest: "sha256:0123456789abcdef",
	Steps: []lbplan.Step{
		{
			ID: "detach", Action: "update proxy", Subject: "shop", Reason: "Nothing needs example.com now.",
			Hazards: []lbplan.Hazard{{Kind: lbplan.DropsDomain, Subject: "example.com", Message: "It is served now."}},
			Write:   &lbplan.Write{Method: lbplan.Patch, Changes: []lbplan.FieldChange{{Path: "sslCertificates[1]", From: "old"}}},
		},
		{ID: "drain", After: []lbplan.StepID{"detach"}, Action: "wait", Wait: &lbplan.Wait{Until: lbplan.Elapsed, Duration: 10 * time.Minute}},
	},
}

func ExampleMarkdown() {
	fmt.Print(render.Markdown(plan.Summary(lbplan.Brief)))
	// Output:
	// ### Plan for shop in project acme: 1 change, about 10m of waiting.
	//
	// #### ⚠️ Hazards: nothing is written until each is allowed
	//
	// - **drops-domain**: `example.com`\
	//   It is served now.
	//   ```diff
	//   --allow drops-domain=example.com
	//   ```
	//
	// #### Steps
	//
	// 1. **update proxy**: shop HAZARD\
	//    Nothing needs `example.com` now.
	//    ```diff
	//    - sslCertificates[1]: old
	//    ```
	// 2. **wait (10m)** (after 1)
	//
	// Digest 0123456789abcdef.
}

func ExampleDot() {
	fmt.Print(render.Dot(plan.Summary(lbplan.Brief)))
	// Output:
	// digraph plan {
	//   graph [label="Plan for shop in project acme: 1 change, about 10m of waiting.", labelloc=t, fontname=Helvetica];
	//   node [shape=box, style=filled, color="#57606a", fontname=Helvetica, fontsize=11];
	//   s1 [label="(1) update proxy\nshop\nHAZARD", fillcolor="#fff8c5", color="#cf222e", penwidth=3];
	//   s2 [label="(2) wait (10m)", fillcolor="#ddf4ff", style="filled,rounded"];
	//   s1 -> s2;
	// }
}

func ExampleMermaid() {
	fmt.Print(render.Mermaid(plan.Summary(lbplan.Brief)))
	// Output:
	// flowchart TD
	//   s1["(1) update proxy<br>shop<br>HAZARD"]
	//   style s1 color:#000,fill:#fff8c5,stroke:#cf222e,stroke-width:3px
	//   s2(["(2) wait (10m)"])
	//   style s2 color:#000,fill:#ddf4ff,stroke:#57606a
	//   s1 --> s2
}

func TestTextStaysText(t *testing.T) {
	for _, c := range []struct {
		format     func(lbplan.Summary) string
		text, want string
	}{
		{render.Markdown, "<img src=x> **b** [a](b) a|b", "`<img` `src=x>` `**b**` `[a](b`) `a|b`"},
		{render.Markdown, "@team #1 www.example.com :tada:", "`@team` `#1` `www.example.com` `:tada`:"},
		{render.Markdown, "[a] (example.com), (two words) (", "`[a]` (`example.com`), (two words) `(`"},
		{render.Markdown, "a`b ``", "`` a`b `` ``` `` ```"},
		{render.Markdown, "````", "`````diff\n   ````\n   `````\n"},
		{render.Markdown, "1. a\n# b", "\n   `1.` `a\\n#` b\n"},
		{render.Dot, "\"]; x [\\N &lt; \x1b", `\"]; x [\\N &amp;lt; \\x1b"`},
		{render.Mermaid, "\"] <b> `a` #35; %%\n", "#34;#93; #60;b#62; #96;a#96; #35;35#59; #37;#37;#92;n\"]"},
	} {
		got := c.format(lbplan.Summary{Steps: []lbplan.StepGroup{{
			Entry: lbplan.Entry{Title: "step", Subject: c.text, Reason: c.text, Lines: []string{c.text}},
		}}})
		if !strings.Contains(got, c.want) {
			t.Errorf("%q should give %q in:\n%s", c.text, c.want, got)
		}
	}
}

func TestEmptyPlanSaysSo(t *testing.T) {
	empty := (&lbplan.Plan{Project: "acme", Name: "shop"}).Summary(lbplan.Brief)
	for _, format := range []func(lbplan.Summary) string{render.Markdown, render.Dot, render.Mermaid} {
		if got := format(empty); !strings.Contains(got, "no changes") {
			t.Error(got)
		}
	}
}
