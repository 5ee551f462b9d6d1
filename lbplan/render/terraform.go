package render

import (
	"strings"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan/terraform"
)

// TerraformMarkdown returns the summary of a Terraform plan's check in GitHub's Markdown, fit for a pull request comment.
func TerraformMarkdown(s terraform.Summary) string {
	const margin = "  "
	var page markdownPage
	page.WriteString("### " + prose(s.Headline) + "\n")
	for _, section := range s.Sections {
		page.WriteString("\n#### " + prose(section.Heading) + "\n")
		for _, entry := range section.Entries {
			page.WriteString(strings.TrimSuffix("\n- **"+prose(entry.Title)+"**: "+prose(entry.Subject), ": ") + "\n")
			for _, paragraph := range entry.Paragraphs {
				page.WriteString("\n" + margin + prose(paragraph) + "\n")
			}
			if len(entry.Code) > 0 {
				page.WriteString("\n")
				page.block(margin, entry.Language, entry.Code)
			}
			if len(entry.Allow) > 0 {
				page.WriteString("\n" + margin + "To accept it: " + codeSpan(human.Escape(strings.Join(entry.Allow, " "))) + "\n")
			}
		}
	}
	return page.String()
}
