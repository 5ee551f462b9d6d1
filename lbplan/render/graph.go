package render

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
)

const (
	labelWidth  = 72
	hazardColor = "#cf222e"
	lineColor   = "#57606a"
)

var fills = map[lbplan.Effect]string{
	lbplan.Creates: "#dafbe1",
	lbplan.Updates: "#fff8c5",
	lbplan.Deletes: "#ffebe9",
	lbplan.Waits:   "#ddf4ff",
}

// Dot draws the summary's steps in Graphviz's language. An arrow leads from a step to
// those that follow it. Waits are rounded, and hazards have a heavy red border.
func Dot(s lbplan.Summary) string {
	var out strings.Builder
	out.WriteString("digraph plan {\n")
	fmt.Fprintf(&out, "  graph [label=\"%s\", labelloc=t, fontname=Helvetica];\n", dotText(s.Headline))
	fmt.Fprintf(&out, "  node [shape=box, style=filled, color=%q, fontname=Helvetica, fontsize=11];\n", lineColor)
	for i, group := range s.Steps {
		fmt.Fprintf(&out, `  s%d [label="%s", fillcolor=%q`, i+1, label(i, group, dotText, `\n`), fills[group.Effect])
		if group.Effect == lbplan.Waits {
			out.WriteString(`, style="filled,rounded"`)
		}
		if group.Hazardous {
			fmt.Fprintf(&out, ", color=%q, penwidth=3", hazardColor)
		}
		out.WriteString("];\n")
		for _, earlier := range group.After {
			fmt.Fprintf(&out, "  s%d -> s%d;\n", earlier+1, i+1)
		}
	}
	return out.String() + "}\n"
}

// Mermaid draws the same graph as [Dot], as a Mermaid flowchart.
func Mermaid(s lbplan.Summary) string {
	var out strings.Builder
	out.WriteString("flowchart TD\n")
	if len(s.Steps) == 0 {
		fmt.Fprintf(&out, "  empty[\"%s\"]\n", mermaidText(s.Headline))
	}
	for i, group := range s.Steps {
		shape, border := `  s%d["%s"]`, lineColor
		if group.Effect == lbplan.Waits {
			shape = `  s%d(["%s"])`
		}
		if group.Hazardous {
			border = hazardColor + ",stroke-width:3px"
		}
		fmt.Fprintf(&out, shape+"\n", i+1, label(i, group, mermaidText, "<br>"))
		fmt.Fprintf(&out, "  style s%d color:#000,fill:%s,stroke:%s\n", i+1, fills[group.Effect], border)
		for _, earlier := range group.After {
			fmt.Fprintf(&out, "  s%d --> s%d\n", earlier+1, i+1)
		}
	}
	return out.String()
}

func label(index int, group lbplan.StepGroup, escape func(string) string, lineBreak string) string {
	text := escape(human.Clip(fmt.Sprintf("(%d) %s", index+1, group.Title), labelWidth))
	if group.Subject != "" {
		text += lineBreak + escape(human.Clip(group.Subject, labelWidth))
	}
	if group.Hazardous {
		text += lineBreak + "HAZARD"
	}
	return text
}

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotText(text string) string { return dotEscapes.Replace(human.Escape(text)) }

// mermaidText writes all but the plainest characters as entities, since a label may
// hold HTML, Markdown, icons and formulas.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range human.Escape(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,-/()×…", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
