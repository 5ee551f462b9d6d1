package lbplan

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"

	"github.com/safelb/safelb/internal/body"
)

// resourcePath finds where a resource's path starts a JSON string or a key in brackets.
var resourcePath = regexp.MustCompile(`(["\[])projects/([^/"]+)/(global|regions|zones|locations)/`)

// withoutOwnProject shortens the paths of a project's resources, to a form that a spec also takes.
func withoutOwnProject(change FieldChange, project string) FieldChange {
	shorten := func(text string) string {
		return resourcePath.ReplaceAllStringFunc(text, func(start string) string {
			return strings.Replace(start, "projects/"+project+"/", "", 1)
		})
	}
	short := FieldChange{Path: shorten(change.Path), From: shorten(change.From), To: shorten(change.To)}
	if short.From == short.To { // the project is all that changes
		return change
	}
	return short
}

// elementLine shows an element that joins or leaves a keyed list, such as backends[GROUP],
// without giving its key a second time. It returns "" for any other change.
func elementLine(change FieldChange) string {
	sign, value := "+ ", change.To
	if change.To == "" {
		sign, value = "- ", change.From
	}
	var element body.Object
	if change.From != "" && change.To != "" || !strings.HasSuffix(change.Path, "]") || json.Unmarshal([]byte(value), &element) != nil {
		return ""
	}
	maps.DeleteFunc(element, func(_ string, field any) bool {
		key, isText := field.(string)
		return isText && strings.HasSuffix(change.Path, "["+key+"]")
	})
	if len(element) == 0 {
		return sign + change.Path
	}
	return sign + change.Path + ": " + body.Text(element)
}
