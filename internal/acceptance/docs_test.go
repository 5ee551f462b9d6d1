package acceptance

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/specfile"
)

func TestExampleSpecs(t *testing.T) {
	for typ := range types {
		t.Run(typ, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, must(os.ReadFile("../../examples/specs/"+typ+".json")))
				spec := must(specfile.Read("../../examples/specs/" + typ + ".yaml")).Spec
				w.applySpec(spec)
				w.wantText(w.wantImportable(spec.Name+map[bool]string{false: "-https", true: "-http"}[spec.HTTPS == "none"]), "type: "+typ)
			})
		})
	}
}

func manualPages() []string {
	return slices.Concat(must(filepath.Glob("../../docs/*.md")), must(filepath.Glob("../../docs/guides/*.md")), []string{"../../README.md", "../../CHANGELOG.md"})
}

// Each page's specs are applied in the order in which it shows them. A block with no
// project is part of a spec for the site that the test sets up. One that starts with a
// comment is a named file, which the tests of the command line run.
func TestManualsSpecsApply(t *testing.T) {
	block := regexp.MustCompile("(?s)```yaml\n([^#].*?)```")
	for _, page := range manualPages() {
		t.Run(filepath.Base(page), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, projectSeed)
				for i, match := range block.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
					text, isWhole := strings.CutPrefix(match[1], "project: acme\n")
					if i == 0 && !isWhole {
						w.apply(www + compute + cloudRun + zone)
					}
					if strings.HasPrefix(text, "default") { // a URL map's file
						file := filepath.Join(t.TempDir(), "map.yaml")
						must(0, os.WriteFile(file, []byte(text), 0o600))
						must(specfile.ReadURLMap(file))
						continue
					}
					spec := w.spec(text)
					if result, err := w.cloud.Apply(t.Context(), w.plan(spec), allowAll, gcp.Timeout(12*time.Hour)); err != nil || !result.Complete() {
						t.Fatalf("%v, %+v in\n%s", err, result, text)
					}
					w.wantEmpty(spec)
				}
			})
		})
	}
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, page := range manualPages() {
		for _, match := range link.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page))), match[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsIn(target), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

var (
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func anchorsIn(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}
