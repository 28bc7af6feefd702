package system

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/workloads"
)

// A Node is what a system file's templates can use.
type Node struct {
	workloads.Member
	DataDir    string
	NewCluster bool               // this is its first start, which is also the cluster's
	Joining    bool               // it was added to a running cluster
	Target     workloads.Member   // of an admin action
	Nodes      []workloads.Member // all of its kind
	Peers      []workloads.Member // those, but for this one
	Kinds      map[string][]workloads.Member
	Ports      map[string]uint16
	Params     map[string]string
	Group      string // in the client's options and the status's command: one of the file's groups
	// Password is the client's, for a node that must be told it. It is set only in a run.
	Password string

	config  *NodeConfig
	members []workloads.Member
}

// Members returns the nodes that serve or vote.
func (n Node) Members() []workloads.Member { return n.members }

// Config returns how the node is run.
func (n Node) Config() *NodeConfig { return n.config }

// Nodes returns the template values of each node of a topology, but for DataDir.
func (s *System) Nodes(t trace.Topology, address func(node string) string, params map[string]string) (all []Node) {
	kinds := map[string][]workloads.Member{}
	var members []workloads.Member
	for _, k := range t.Kinds {
		for i, name := range k.Nodes {
			m := workloads.Member{Name: name, Index: i + 1, Address: address(name)}
			if kinds[k.Name] = append(kinds[k.Name], m); t.IsMember(name) {
				members = append(members, m)
			}
		}
	}
	for _, k := range t.Kinds {
		for i, m := range kinds[k.Name] {
			all = append(all, Node{
				Member: m, Ports: s.Ports, Params: params, Kinds: kinds, config: s.Config(k.Name), members: members,
				Nodes: kinds[k.Name], Peers: slices.Concat(kinds[k.Name][:i], kinds[k.Name][i+1:]),
			})
		}
	}
	return all
}

// An expansion fills in templates for one node, within one budget.
type expansion struct {
	system    *System
	node      Node
	functions template.FuncMap
	budget
}

func (s *System) expansion(n Node) *expansion {
	x := &expansion{system: s, node: n}
	x.functions = x.builtins()
	x.functions["list"], x.functions["ms"] = x.list, milliseconds
	return x
}

// list writes a pattern for each member, with commas between.
func (x *expansion) list(members []workloads.Member, pattern string) (string, error) {
	items := make([]string, len(members))
	for i, m := range members {
		items[i] = strings.NewReplacer("{name}", m.Name, "{index}", strconv.Itoa(m.Index), "{address}", m.Address).Replace(pattern)
		if err := x.spend(stepSize + len(items[i])); err != nil {
			return "", err
		}
	}
	return strings.Join(items, ","), nil
}

func milliseconds(duration string) (int64, error) {
	d, err := time.ParseDuration(duration)
	return d.Milliseconds(), err
}

// templatePlace is the part of text/template's errors that is about a file
// which the user never saw.
var templatePlace = regexp.MustCompile(`^template: [:0-9]* (executing "" )?| in type system\.\w+`)

// expand fills in the template that the file has under the keys.
func (s *System) expand(text string, n Node, keys ...string) (string, error) {
	return s.expansion(n).expand(text, keys...)
}

func (x *expansion) expand(text string, keys ...string) (out string, err error) {
	s, n := x.system, x.node
	t, err := template.New("").Funcs(x.functions).Option("missingkey=error").Parse(text)
	if err == nil {
		out, err = x.execute(t, n)
	}
	if errors.Is(err, errRunaway) {
		return "", s.ErrorAt(fmt.Errorf("in %.100q: %w", text, errRunaway), keys...)
	} else if err != nil {
		return "", s.ErrorAt(fmt.Errorf("in %.100q: %s (the fields are .Name, .Index, .Address, .DataDir, .NewCluster, .Joining, .Password, .Target, .Nodes, .Peers, .Kinds, .Ports%v and .Params%v)",
			text, templatePlace.ReplaceAllString(err.Error(), ""), slices.Sorted(maps.Keys(n.Ports)), slices.Sorted(maps.Keys(n.Params))), keys...)
	}
	return out, nil
}

// Process returns what a node starts, but for its program. Arguments and
// environment reach it as they are, through no shell.
func (s *System) Process(n Node) (cluster.Process, error) {
	x, config := s.expansion(n), n.config
	first, err := x.command(Process{Args: config.Args, Env: config.Env}, config.Under()...)
	if err != nil {
		return cluster.Process{}, err
	}
	names := config.programNames()
	p := cluster.Process{Name: names[0], Args: first.Args, Env: first.Env}
	for i, other := range config.Processes {
		c, err := x.command(other.Process, config.Under("processes", strconv.Itoa(i))...)
		if err != nil {
			return p, err
		}
		c.Name = names[i+1]
		p.Others = append(p.Others, c)
	}
	p.Files, err = x.expandAll(config.Files, config.Under("files")...)
	return p, err
}

func (x *expansion) command(p Process, keys ...string) (cluster.Command, error) {
	c := cluster.Command{Binary: p.Binary}
	for i, text := range p.Args {
		arg, err := x.expand(text, append(keys, "args", strconv.Itoa(i))...)
		if err != nil {
			return c, err
		}
		if arg != "" {
			c.Args = append(c.Args, arg)
		}
	}
	values, err := x.expandAll(p.Env, append(keys, "env")...)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		c.Env = append(c.Env, name+"="+values[name])
	}
	return c, err
}

// ClientOptions returns the options for a node's clients.
func (s *System) ClientOptions(n Node) (map[string]string, error) {
	return s.expansion(n).expandAll(s.Client.Options, "client", "options")
}

func (x *expansion) expandAll(templates map[string]string, keys ...string) (map[string]string, error) {
	values := map[string]string{}
	for name, text := range templates {
		var err error
		if values[name], err = x.expand(text, append(keys, name)...); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// ElectionTimeout returns the store's election timeout.
func (s *System) ElectionTimeout(n Node) (time.Duration, error) {
	text, err := s.expand(cmp.Or(s.Promises.ElectionTimeout, "1s"), n, "promises", "election_timeout")
	if err != nil {
		return 0, err
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < time.Millisecond || d > time.Hour {
		return 0, s.ErrorAt(fmt.Errorf("the election timeout is %q, which is not a duration from 1ms to 1h", text), "promises", "election_timeout")
	}
	return d, nil
}

// Param returns the system's own spelling of a param's name, and the value as
// its templates should see it.
func (s *System) Param(name, value string) (string, string, error) {
	candidates := s.Params
	if fallback, ok := s.Params[name]; ok {
		candidates = map[string]string{name: fallback}
	}
	for known, fallback := range candidates {
		if !strings.EqualFold(known, name) {
			continue
		}
		if fallback != "true" && fallback != "false" {
			return known, value, nil
		}
		switch strings.ToLower(value) {
		case "true", "yes", "on":
			return known, "true", nil
		case "false", "no", "off":
			return known, "false", nil
		}
		return "", "", fmt.Errorf("%s: %q is not true or false", name, value)
	}
	return "", "", fmt.Errorf("unknown param %q; this system's params are %s", name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(s.Params)), ", "), "none"))
}
