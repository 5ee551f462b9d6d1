package cloudapi

import (
	"maps"
	"slices"
	"strings"

	"google.golang.org/api/googleapi"
	run "google.golang.org/api/run/v2"
)

// runFields are all that is kept of a Cloud Run service. The rest holds its
// environment variables, and those are often secrets.
var runFields = []string{"name", "terminalCondition", "trafficStatuses", "latestReadyRevision"}

func callCloudRun(x *exchange) error {
	if x.request.method != get {
		return x.request.unsupported()
	}
	s, err := run.NewService(x.ctx, x.options()...)
	if err != nil {
		return err
	}
	_, err = s.Projects.Locations.Services.Get(x.request.target.String()).Fields(googleapi.Field(strings.Join(runFields, ","))).Do()
	maps.DeleteFunc(x.answer, func(field string, _ any) bool { return !slices.Contains(runFields, field) })
	return err
}
