package lbplan

import (
	"cmp"

	"cloud.google.com/go/compute/apiv1/computepb"
)

// AddCloudRun adds a backend service of the given name, served by a Cloud Run service
// in each of the regions. It returns the backend service, for further settings.
func (s *Spec) AddCloudRun(name, cloudRunService string, regions ...string) *computepb.BackendService {
	s = cmp.Or(s, &Spec{})
	service := &computepb.BackendService{Name: &name}
	for _, region := range regions {
		group := name + "-" + region
		s.NetworkEndpointGroups = append(s.NetworkEndpointGroups, EndpointGroup{Group: &computepb.NetworkEndpointGroup{
			Name: &group, Region: &region, CloudRun: &computepb.NetworkEndpointGroupCloudRun{Service: &cloudRunService},
		}})
		service.Backends = append(service.Backends, &computepb.Backend{Group: &group})
	}
	s.BackendServices = append(s.BackendServices, service)
	return service
}

// AddInstanceGroups adds a backend service of the given name, served by existing instance
// groups on their port named http, and a health check of the same name that asks for
// healthPath there. It returns the backend service, for further settings.
func (s *Spec) AddInstanceGroups(name, healthPath string, groups ...string) *computepb.BackendService {
	s = cmp.Or(s, &Spec{})
	s.HealthChecks = append(s.HealthChecks, &computepb.HealthCheck{
		Name:            &name,
		HttpHealthCheck: &computepb.HTTPHealthCheck{RequestPath: &healthPath, PortSpecification: new("USE_SERVING_PORT")},
	})
	service := &computepb.BackendService{Name: &name, HealthChecks: []string{name}}
	for _, group := range groups {
		service.Backends = append(service.Backends, &computepb.Backend{Group: &group})
	}
	s.BackendServices = append(s.BackendServices, service)
	return service
}

// AddBucket adds a backend of the given name that serves a Cloud Storage bucket.
// It returns the backend bucket, for further settings.
func (s *Spec) AddBucket(name, bucket string) *computepb.BackendBucket {
	s = cmp.Or(s, &Spec{})
	backend := &computepb.BackendBucket{Name: &name, BucketName: &bucket}
	s.BackendBuckets = append(s.BackendBuckets, backend)
	return backend
}

// RouteAllTo makes the URL map send every request to one backend.
// Package routes has builders for anything more.
func (s *Spec) RouteAllTo(backend string) {
	s = cmp.Or(s, &Spec{})
	s.URLMap = &computepb.UrlMap{DefaultService: &backend}
}
