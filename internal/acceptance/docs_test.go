package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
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
			inProject(t, func(w *world) {
				spec := must(specfile.Read("../../examples/specs/" + typ + ".yaml")).Spec
				w.applySpec(spec)
				w.wantText(w.wantImportable(spec.Name+map[bool]string{false: "-https", true: "-http"}[spec.HTTPS == "none"]), "type: "+typ)
			})
		})
	}
}

func manualPages() []string { return append(must(filepath.Glob("../../docs/*.md")), "../../README.md") }

// Each page's specs are applied in the order in which it shows them. A block with no
// project is part of a spec for the site that the test sets up.
func TestManualsSpecsApply(t *testing.T) {
	block := regexp.MustCompile("(?s)```yaml\n(.*?)```")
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
						must(specfile.ParseURLMap(page, []byte(text)))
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
	for _, page := range manualPages() {
		for _, match := range regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`).FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
