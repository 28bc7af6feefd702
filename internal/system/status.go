package system

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/yamlfile"
)

// Status says where a node shows its part in Raft. Every field is optional.
type Status struct {
	Port string `json:"port,omitempty"` // of the page; "client" if empty
	Path string `json:"path,omitempty"` // of the page, which is Prometheus text, JSON or other text
	// Command is run in the node, and its output takes the place of the page. It
	// is a program, and templates of its arguments.
	Command []string `json:"command,omitempty"`
	// Query is run by the driver, and its columns give fields.
	Query string `json:"query,omitempty"`
	Access

	Groups *Division `json:"groups,omitempty"` // if the node shows several Raft groups

	Term   *Field `json:"term,omitempty"`
	Role   *Field `json:"role,omitempty"`
	Leader *Field `json:"leader,omitempty"` // the leader's id, name or address
	ID     *Field `json:"id,omitempty"`     // how the store names this node
	Time   *Field `json:"time,omitempty"`   // its wall clock, in seconds since 1970
	// Nobody is the id that no node has. A node that gives it as its own is
	// starting or stopping, and the rest of its status means nothing.
	Nobody string `json:"nobody,omitempty"`
	// Roles translates what the role field holds.
	Roles map[string]trace.Role `json:"roles,omitempty"`
}

// A Field says where one value is found.
type Field struct {
	Metric string `json:"metric,omitempty"` // in the page: a name, with labels if it needs them
	JSON   string `json:"json,omitempty"`   // in the page: a path, in the syntax of tidwall/gjson
	Match  string `json:"match,omitempty"`  // in the page: the first group of this pattern
	Log    string `json:"log,omitempty"`    // the first group of this pattern, in the last line that matched
	Driver bool   `json:"driver,omitempty"` // the client tells
	Column string `json:"column,omitempty"` // of the query
	// Optional is for a term that only some versions of the store show.
	Optional bool `json:"optional,omitempty"`
}

// A Division says how a status is divided into one for each Raft group.
type Division struct {
	Label  string `json:"label,omitempty"`  // of the metrics; its value names the group
	JSON   string `json:"json,omitempty"`   // the path of an object or array, whose members are the groups
	Name   string `json:"name,omitempty"`   // with JSON: the path of a member's name, if that is not its key
	Match  string `json:"match,omitempty"`  // each match begins a group, which the pattern's first group names
	Column string `json:"column,omitempty"` // of the query, which has a row for each group
}

// OptionalTerm reports whether some versions of the store show no term.
func (s *Status) OptionalTerm() bool { return s != nil && s.Term != nil && s.Term.Optional }

// InPage reports whether the field is read from the status page.
func (f *Field) InPage() bool { return f.Metric != "" || f.JSON != "" || f.Match != "" }

// Fields returns the fields that are set, by their keys.
func (s *Status) Fields() map[string]*Field {
	fields := map[string]*Field{"term": s.Term, "role": s.Role, "id": s.ID, "leader": s.Leader, "time": s.Time}
	maps.DeleteFunc(fields, func(_ string, f *Field) bool { return f == nil })
	return fields
}

// Uses reports whether any field is found in that way.
func (s *Status) Uses(way func(*Field) bool) bool {
	for _, f := range s.Fields() {
		if way(f) {
			return true
		}
	}
	return false
}

// TakeStatus replaces the system's status with that of a scenario, which was
// decoded from the tree.
func (s *System) TakeStatus(status *Status, tree *yamlfile.Node) error {
	s.Status, s.source = status, s.source.Without("status").Merge(tree.Only("status"))
	if len(status.Command) > 0 {
		status.Command[0] = Locate(status.Command[0], s.Image, tree.Nearest("status", "command").Dir)
	}
	if err := s.validateStatus(); err != nil {
		return err
	}
	return s.validateAccess()
}

// StatusArgs returns the arguments of the status's command in a node.
func (s *System) StatusArgs(n Node) (args []string, err error) {
	if s.Status == nil || len(s.Status.Command) == 0 {
		return nil, nil
	}
	x := s.expansion(n)
	args = slices.Clone(s.Status.Command[1:])
	for i := 0; i < len(args) && err == nil; i++ {
		args[i], err = x.expand(args[i], "status", "command")
	}
	return args, err
}

func (s *System) validateStatus() error {
	st := s.Status
	if st == nil {
		return nil
	}
	for key, f := range st.Fields() {
		if countTrue(f.Metric != "", f.JSON != "", f.Match != "", f.Log != "", f.Driver, f.Column != "") != 1 {
			return s.ErrorAt(fmt.Errorf("%s takes one of metric, json, match, log, column and driver", key), "status", key)
		}
		if f.Optional && key != "term" {
			return s.ErrorAt(errors.New("only the term can be optional"), "status", key, "optional")
		}
		for source, pattern := range map[string]string{"log": f.Log, "match": f.Match} {
			if pattern == "" {
				continue
			}
			if err := s.validatePattern(pattern, 1, "status", key, source); err != nil {
				return err
			}
		}
	}
	if err := cmp.Or(s.validateDivision(), s.validateGroupsDiffer()); err != nil {
		return err
	}
	if (st.Query != "") != st.Uses(func(f *Field) bool { return f.Column != "" }) {
		return s.ErrorAt(errors.New("`query` goes with fields such as `role: {column: NAME}`"), "status", "query")
	}
	switch page, command := st.Uses((*Field).InPage), len(st.Command) > 0; {
	case command && (st.Port+st.Path != "" || st.Access != Access{}):
		return s.ErrorAt(errors.New("a command takes the place of the page, with its port, path, tls, user and password"), "status", "command")
	case command && !page:
		return s.ErrorAt(errors.New("no field reads the command's output: use json, metric or match"), "status", "command")
	case page && !command:
		return s.validatePage(st.Port, st.Path, "status")
	}
	return nil
}

func (s *System) validateDivision() error {
	d := s.Status.Groups
	if d == nil {
		return nil
	}
	if countTrue(d.Label != "", d.JSON != "", d.Match != "", d.Column != "") != 1 || (d.Name != "" && d.JSON == "") {
		return s.ErrorAt(errors.New("groups takes one of label, json, match and column, and with json also name"), "status", "groups")
	}
	if s.Status.Role == nil {
		return s.ErrorAt(errors.New("groups needs a role for each"), "status", "groups")
	}
	for key, f := range map[string]*Field{"term": s.Status.Term, "role": s.Status.Role, "leader": s.Status.Leader} {
		if f != nil && countTrue(d.Label != "" && f.Metric != "", d.JSON != "" && f.JSON != "", d.Match != "" && f.Match != "", d.Column != "" && f.Column != "") == 0 {
			return s.ErrorAt(fmt.Errorf("%s must be found as the groups are: in a metric for `label`, and otherwise by the same word", key), "status", key)
		}
	}
	if d.Match != "" {
		return s.validatePattern(d.Match, 1, "status", "groups", "match")
	}
	return nil
}
