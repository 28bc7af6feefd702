package harness

import (
	"encoding/json"

	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/workloads"
)

// readCredentials reads a variant's certificates and passwords, and finds all
// that is wrong with them before a node has answered.
func readCredentials(v *scenario.Variant, programs programs) (*system.Credentials, error) {
	credentials, err := v.Store.ReadCredentials()
	if err != nil {
		return nil, err
	}
	mounted := map[string]bool{}
	for node, p := range programs {
		credentials.Aliases[node] = p.host.Aliases
		for _, source := range p.host.Sources() {
			mounted[source] = true
		}
	}
	for source := range mounted {
		system.HideKeysIn(source)
	}
	values, err := v.Rehearse(v.Params)
	if err != nil {
		return nil, err
	}
	saved, err := json.Marshal(v.Scenario)
	if err != nil {
		return nil, err
	}
	return credentials, credentials.Check(values, saved)
}

// entrance returns the way to one of the node's ports from inside it, with the
// TLS and the login of the part of the system file under the keys.
func (n *node) entrance(port string, keys ...string) (workloads.Target, error) {
	values := n.templateValues()
	return n.d.credentials.Apply(workloads.Target{
		Node: n.name, Address: n.d.variant.Store.Endpoint(values, port), Members: values.Members(), Dial: n.d.dialer(n.name),
	}, values, keys...)
}
