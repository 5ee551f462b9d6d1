package gcpsim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/safelb/safelb/refs"
)

// listener is a port on which a group's endpoints answer, and one protocol that they speak there.
type listener struct {
	Port     int    `json:"port"`
	Protocol string `json:"protocol"` // as a backend service spells it: HTTP, HTTPS, HTTP2, H2C; or TCP for none of them
}

// probesAnswered gives the types of health check that pass against each protocol.
var probesAnswered = map[string][]string{
	"HTTP":  words("TCP HTTP"),
	"HTTPS": words("TCP SSL HTTPS"),
	"HTTP2": words("TCP SSL HTTP2 GRPC_WITH_TLS"),
	"H2C":   words("TCP GRPC"),
	"TCP":   words("TCP"),
}

func checkListeners(listeners []listener) error {
	for _, on := range listeners {
		if on.Port < 1 || on.Port > 65535 || probesAnswered[on.Protocol] == nil {
			return fmt.Errorf("a listener needs a port from 1 to 65535 and one of HTTP, HTTPS, HTTP2, H2C and TCP, not %d and %.20q", on.Port, on.Protocol)
		}
	}
	return nil
}

// portsNamed returns the ports to which a port name leads in a group. Endpoints have their own.
func (l *look) portsNamed(group refs.Ref, name string) (ports []int) {
	for _, v := range l.views(group) {
		for _, named := range v.body.objects("namedPorts") {
			if named.text("name") == name {
				ports = append(ports, int(named.number("port")))
			}
		}
		fallback := v.body.number("defaultPort")
		for _, endpoint := range l.list(group.Children(refs.NetworkEndpoints)) {
			ports = append(ports, int(cmp.Or(endpoint.body.object("networkEndpoint").number("port"), fallback)))
		}
		if ports == nil {
			ports = []int{int(cmp.Or(fallback, 80))}
		}
	}
	return ports
}

// answerFault says why a group that takes a service's requests cannot answer them, or is empty.
func (l *look) answerFault(service *version, group refs.Ref) string {
	listeners := l.listeners[group]
	if len(listeners) == 0 {
		return ""
	}
	protocol := cmp.Or(service.body.text("protocol"), "HTTP")
	for _, port := range l.portsNamed(group, service.body.text("portName")) {
		if !slices.Contains(listeners, listener{port, protocol}) {
			return fmt.Sprintf("%s speaks %s to port %d, which %s does not answer", service.ref.Short(), protocol, port, group.Short())
		}
	}
	return ""
}

// answersProbe reports whether a health check finds its own port and protocol, which need not be the service's.
func (l *look) answersProbe(service *version, group refs.Ref, check object) bool {
	listeners := l.listeners[group]
	if len(listeners) == 0 || check == nil {
		return true
	}
	kind, probe := check.text("type"), probeOf(check)
	if probe == nil { // a legacy check, which is of the service's protocol
		kind, probe = service.body.text("protocol"), check
	}
	ports := []int{int(probe.number("port"))}
	if ports[0] == 0 || probe.text("portSpecification") == "USE_SERVING_PORT" {
		ports = l.portsNamed(group, cmp.Or(probe.text("portName"), service.body.text("portName")))
	}
	return slices.ContainsFunc(listeners, func(on listener) bool {
		return slices.Contains(ports, on.Port) && slices.Contains(probesAnswered[on.Protocol], kind)
	})
}
