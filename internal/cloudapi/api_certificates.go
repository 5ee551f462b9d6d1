package cloudapi

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	certificatemanager "cloud.google.com/go/certificatemanager/apiv1"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

const certificatePageSize int32 = 1000

func callCertificateManager(x *exchange) error {
	r := x.request
	kind, name := r.target.Kind, r.target.String()
	parent := strings.TrimSuffix(r.target.Collection().String(), "/"+string(kind))
	switch r.method {
	case getOperation:
		kind, name = refs.Operations, r.id
	case listOperations:
		kind, name = refs.Operations, parent
	}
	call := certificateAPIs[kind]
	if call == nil {
		return r.unsupported()
	}
	return call(x, r.method, func(m protoreflect.Message) {
		set(m, "parent", parent)
		set(m, "name", name)
		set(m, "page_size", cmp.Or(int32(r.pageSize), certificatePageSize))
		set(m, "page_token", r.pageToken)
		switch r.method {
		case listOperations:
			set(m, "filter", r.filter)
		case lbplan.Insert:
			setName(m, r.target.Name, "parent")
		case lbplan.Patch:
			setUpdate(m, name, r.body)
		}
	})
}

// setUpdate fills an update request, which is a resource and then a mask.
func setUpdate(m protoreflect.Message, name string, patch body.Object) {
	fields := m.Descriptor().Fields()
	resource := m.Mutable(fields.ByNumber(1)).Message()
	set(resource, "name", name)
	mask := &fieldmaskpb.FieldMask{}
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		if field := resource.Descriptor().Fields().ByJSONName(key); field != nil && key != "name" {
			mask.Paths = append(mask.Paths, string(field.Name()))
		}
	}
	m.Set(fields.ByName("update_mask"), protoreflect.ValueOfMessage(mask.ProtoReflect()))
}

var certificateAPIs = map[refs.Kind]api{
	refs.Certificates: bind(certificatemanager.NewRESTClient, func(c *certificatemanager.Client) methods {
		return methods{
			get: one(c.GetCertificate), list: page(c.ListCertificates), lbplan.Insert: one(c.CreateCertificate),
			lbplan.Patch: one(c.UpdateCertificate), lbplan.Delete: one(c.DeleteCertificate),
		}
	}),
	refs.DNSAuthorizations: bind(certificatemanager.NewRESTClient, func(c *certificatemanager.Client) methods {
		return methods{
			get: one(c.GetDnsAuthorization), list: page(c.ListDnsAuthorizations), lbplan.Insert: one(c.CreateDnsAuthorization),
			lbplan.Patch: one(c.UpdateDnsAuthorization), lbplan.Delete: one(c.DeleteDnsAuthorization),
		}
	}),
	refs.CertificateMaps: bind(certificatemanager.NewRESTClient, func(c *certificatemanager.Client) methods {
		return methods{
			get: one(c.GetCertificateMap), list: page(c.ListCertificateMaps), lbplan.Insert: one(c.CreateCertificateMap),
			lbplan.Patch: one(c.UpdateCertificateMap), lbplan.Delete: one(c.DeleteCertificateMap),
		}
	}),
	refs.CertificateMapEntries: bind(certificatemanager.NewRESTClient, func(c *certificatemanager.Client) methods {
		return methods{
			get: one(c.GetCertificateMapEntry), list: page(c.ListCertificateMapEntries), lbplan.Insert: one(c.CreateCertificateMapEntry),
			lbplan.Patch: one(c.UpdateCertificateMapEntry), lbplan.Delete: one(c.DeleteCertificateMapEntry),
		}
	}),
	refs.CertificateIssuanceConfigs: bind(certificatemanager.NewRESTClient, func(c *certificatemanager.Client) methods {
		return methods{get: one(c.GetCertificateIssuanceConfig)}
	}),
	refs.Operations: bind(certificatemanager.NewRESTClient, func(c *certificatemanager.Client) methods {
		return methods{getOperation: one(c.GetOperation), listOperations: page(c.ListOperations)}
	}),
}
