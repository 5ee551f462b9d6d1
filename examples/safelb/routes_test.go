package main

import (
	"strings"
	"testing"

	"github.com/safelb/safelb/routes"
)

const goodMap = "testdata/map.yaml"

func (sh *shell) editedMap(old, replacement string) string {
	return sh.file("edited.yaml", strings.ReplaceAll(sh.read(goodMap), old, replacement))
}

func TestRoutesCheck(t *testing.T) {
	sh := newShell(t)
	sh.run(0, "routes", "check", goodMap).says("0 errors, 0 warnings", "Assuming --type global-external")
	sh.run(0, "routes", "check", sh.editedMap("global/", "regions/us-east1/")).says("Assuming --type regional-external")
	sh.run(0, "routes", "check", sh.editedMap("/api/}", "/api}")).says(`edited.yaml:16: .*open-prefix`, "0 errors, 1 warning")
	sh.run(exitFailed, "routes", "check", sh.editedMap("/api/cart", "/cart"), "--type=global-external").says(`edited.yaml:19: .*test-failed`).lacks("Assuming")
	sh.run(exitFailed, "routes", "check", sh.editedMap("hostRules", "hostRule")).says(`edited.yaml:3: .*hostRules`)

	var findings []placedFinding
	sh.run(exitFailed, "routes", "check", sh.editedMap("priority: 2", "priority: 1"), "--format=json").decode(&findings)
	if len(findings) == 0 || findings[0].Code != routes.CodeDuplicatePriority || findings[0].Line != 15 {
		t.Errorf("got %+v", findings)
	}
}

func TestRoutesMatch(t *testing.T) {
	sh := newShell(t)
	sh.run(0, "routes", "match", goodMap, "example.com/api/%zz").says(`^api as https://example.com/api/%zz, .*priority 2`)
	sh.run(0, "routes", "match", goodMap, "http://example.com?next=http://a").says(`^web `)
	sh.run(exitFailed, "routes", "match", goodMap, "/api").says("not a URL")
	sh.run(exitFailed, "routes", "match", goodMap, "ftp://example.com").says("not a URL")
	sh.run(exitFailed, "routes", "match", goodMap, "example.com", "-H", "X-Canary").says("not a header")
	sh.run(exitFailed, "routes", "match", sh.editedMap("priority: 2", "priority: 1"), "example.com").says("edited.yaml:15: ")

	var result routes.Result
	sh.run(0, "routes", "match", goodMap, "https://192.0.2.1/api/", "-H", "Host: example.com", "-H", "x-canary: yes", "--format=json").decode(&result)
	if len(result.Targets) != 1 || !strings.HasSuffix(result.Targets[0].Backend, "/canary") {
		t.Errorf("got %+v", result)
	}
}

func TestRoutesDiff(t *testing.T) {
	sh := newShell(t)
	sh.run(0, "routes", "diff", goodMap, sh.editedMap("priority: 2", "priority: 20"), "--detailed-exitcode")
	sh.run(exitFailed, "routes", "diff", goodMap, sh.editedMap("priority: 2", "priority: 1")).says("edited.yaml:15: ")
	moved := sh.editedMap("/canary", "/next")
	sh.run(exitChanges, "routes", "diff", goodMap, moved, "--detailed-exitcode").says("canary", "next")
	var difference routes.Difference
	if sh.run(0, "routes", "diff", goodMap, moved, "--format=json").decode(&difference); len(difference.Changes) != 1 {
		t.Errorf("got %+v", difference)
	}
}
