package view_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cloud.google.com/go/certificatemanager/apiv1/certificatemanagerpb"
	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/api/dns/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/internal/lists"
)

var (
	services = messages(&computepb.BackendService{}, &computepb.BackendBucket{})
	proxies  = messages(&computepb.TargetHttpsProxy{}, &computepb.TargetHttpProxy{})
)

// shapes gives the API's messages that each view is of.
var shapes = map[string][]shape{
	"Address":       messages(&computepb.Address{}),
	"Authorization": messages(&certificatemanagerpb.DnsAuthorization{}),
	"Backend":       messages(&computepb.Backend{}),
	"CDNPolicy":     messages(&computepb.BackendServiceCdnPolicy{}, &computepb.BackendBucketCdnPolicy{}),
	"Certificate":   messages(&computepb.SslCertificate{}, &certificatemanagerpb.Certificate{}),
	"DNSKey":        {structShape(reflect.TypeFor[dns.DnsKey]())},
	"Endpoint":      messages(&computepb.NetworkEndpoint{}, &computepb.NetworkEndpointWithHealthStatus{}, &computepb.GlobalNetworkEndpointGroupsAttachEndpointsRequest{}),
	"Entry":         messages(&certificatemanagerpb.CertificateMapEntry{}),
	"Group":         messages(&computepb.NetworkEndpointGroup{}, &computepb.InstanceGroup{}),
	"HealthCheck":   messages(&computepb.HealthCheck{}),
	"Migration":     messages(&computepb.BackendService{}, &computepb.ForwardingRule{}),
	"Protection":    slices.Concat(services, proxies),
	"Proxy":         proxies,
	"RecordSet":     {structShape(reflect.TypeFor[dns.ResourceRecordSet]())},
	"Rule":          messages(&computepb.ForwardingRule{}),
	"SSLPolicy":     messages(&computepb.SslPolicy{}),
	"Service":       services,
	"Subnet":        messages(&computepb.Subnetwork{}),
	"URLMap":        messages(&computepb.UrlMap{}),
	"Zone":          {structShape(reflect.TypeFor[dns.ManagedZone]())},
	"Resource": append(messages(&computepb.Address{}, &computepb.ForwardingRule{}, &computepb.BackendService{}, &certificatemanagerpb.Certificate{}),
		structShape(reflect.TypeFor[dns.ManagedZone]())),
}

// notKeys are the strings in the package that only look like keys.
var notKeys = []string{"forwarding", "keySigning", "peering", "private", "http", "safelb.invalid", "warm.safelb.invalid"}

// A key is in camel case, and may start with an initialism, as IPAddress does.
var looksLikeKey = regexp.MustCompile(`^([a-z]|[A-Z]{2,}[a-z])\w*(\.\w+)*$`)

// A shape gives the fields of a message, by JSON key. It is nil for a value that has none.
type shape func() map[string]shape

func messages(all ...proto.Message) []shape {
	return lists.Map(all, func(m proto.Message) shape { return messageShape(m.ProtoReflect().Descriptor()) })
}

func messageShape(message protoreflect.MessageDescriptor) shape {
	if message == nil {
		return nil
	}
	return func() map[string]shape {
		fields := map[string]shape{}
		for i := range message.Fields().Len() {
			field := message.Fields().Get(i)
			fields[field.JSONName()] = messageShape(field.Message())
		}
		return fields
	}
}

func structShape(t reflect.Type) shape {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	return func() map[string]shape {
		fields := map[string]shape{}
		for field := range t.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			fields[key] = structShape(field.Type)
		}
		return fields
	}
}

// has reports whether a dotted path starts at the message or, at most depth levels down, at one within it.
func (s shape) has(keys string, depth int) bool {
	if s == nil || depth < 0 {
		return false
	}
	fields := s()
	key, rest, isNested := strings.Cut(keys, ".")
	if field, ok := fields[key]; ok && (!isNested || field.has(rest, 0)) {
		return true
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(fields)), func(field shape) bool { return field.has(keys, depth-1) })
}

func TestEveryKeyIsInTheAPI(t *testing.T) {
	names, _ := filepath.Glob("*.go")
	positions, checked := token.NewFileSet(), 0
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			views, topLevel := viewsOf(decl, file), keysOfReceiver(decl)
			for literal, key := range keysIn(decl) {
				depth := 5
				if checked++; topLevel[literal] {
					depth = 0
				}
				isIn := func(name string) bool {
					return slices.ContainsFunc(shapes[name], func(s shape) bool { return s.has(key, depth) })
				}
				if !slices.ContainsFunc(views, isIn) {
					t.Errorf("%s: the API has no %q in %v. A new view needs a row in shapes, and a mere word one in notKeys.", positions.Position(literal.Pos()), key, views)
				}
			}
		}
	}
	if checked < 100 {
		t.Errorf("found only %d keys", checked)
	}
}

func keysIn(decl ast.Decl) map[ast.Expr]string {
	keys := map[ast.Expr]string{}
	if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.IMPORT {
		return nil
	}
	for node := range ast.Preorder(decl) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			if text, _ := strconv.Unquote(literal.Value); looksLikeKey.MatchString(text) && !slices.Contains(notKeys, text) {
				keys[literal] = text
			}
		}
	}
	return keys
}

func receiverOf(decl ast.Decl) (name, typ string) {
	if f, ok := decl.(*ast.FuncDecl); ok && f.Recv != nil && len(f.Recv.List[0].Names) > 0 {
		return f.Recv.List[0].Names[0].Name, strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")
	}
	return "", ""
}

// viewsOf returns a method's own view or, for any other declaration, all that its file has methods of.
func viewsOf(decl ast.Decl, file *ast.File) (views []string) {
	if _, typ := receiverOf(decl); typ != "" {
		return []string{typ}
	}
	for _, other := range file.Decls {
		if _, typ := receiverOf(other); typ != "" {
			views = append(views, typ)
		}
	}
	return lists.Distinct(views)
}

// keysOfReceiver returns the k of each r[k] and f(r, k...), which must start at the top of the receiver r.
func keysOfReceiver(decl ast.Decl) map[ast.Expr]bool {
	receiver, _ := receiverOf(decl)
	var keys []ast.Expr
	for node := range ast.Preorder(decl) {
		if index, ok := node.(*ast.IndexExpr); ok && types.ExprString(index.X) == receiver {
			keys = append(keys, index.Index)
		}
		if call, ok := node.(*ast.CallExpr); ok && len(call.Args) > 0 && types.ExprString(call.Args[0]) == receiver {
			keys = append(keys, call.Args[1:]...)
		}
	}
	return lists.Set(keys)
}
