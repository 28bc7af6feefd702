package system

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rift-harness/rift/nemesis"
)

// An Action is a system's init step or one of its admin actions.
type Action struct {
	Call
	Undo  *Call `json:"undo,omitempty"`  // with this, the action stays in force for a fault's `for`
	Exits bool  `json:"exits,omitempty"` // it makes its target exit, which is then no crash
}

// A Call is a call of the driver, an HTTP request, or a command. It is made from
// inside a node, and its templates also have .Target.
type Call struct {
	Driver  bool     `json:"driver,omitempty"`
	HTTP    *Request `json:"http,omitempty"`
	Command []string `json:"command,omitempty"` // a program, and templates of its arguments
	Via     Via      `json:"via,omitempty"`
}

// A Request succeeds if its answer has a status from 200 to 299.
type Request struct {
	Method string `json:"method,omitempty"` // POST, if empty
	Port   string `json:"port,omitempty"`   // a name in ports; "client" if empty
	Path   string `json:"path"`
	Body   string `json:"body,omitempty"`
	Access
}

// Via says on which node an action is carried out.
type Via string

// The choices. Transfer, remove and add go to the leader by default, and other
// actions to their target.
const (
	ViaLeader Via = "leader"
	ViaTarget Via = "target"
)

// Choices lists them.
func (Via) Choices() []string { return []string{"leader", "target"} }

// InitAction is the name of the init step.
const InitAction = "init"

// membershipActions go to the leader by default.
var membershipActions = []string{nemesis.TransferAction, nemesis.RemoveAction, nemesis.AddAction}

// Action returns the init step, an admin action or the undo of one, and where
// the file has it.
func (s *System) Action(name string) (a Action, keys []string) {
	if name == InitAction && s.Init != nil {
		return *s.Init, []string{InitAction}
	}
	if undone, ok := strings.CutPrefix(name, nemesis.UndoOf("")); ok && s.Admin[undone].Undo != nil {
		a.Call = *s.Admin[undone].Undo
		a.Via = cmp.Or(a.Via, s.Admin[undone].Via)
		return a, []string{"admin", undone, "undo"}
	}
	a = s.Admin[name]
	if a.Via == "" && slices.Contains(membershipActions, name) {
		a.Via = ViaLeader
	}
	return a, []string{"admin", name}
}

// ActionNames returns the init step, if there is one, the admin actions and their undos.
func (s *System) ActionNames() []string {
	names := slices.Sorted(maps.Keys(s.Admin))
	for _, name := range names {
		if s.Admin[name].Undo != nil {
			names = append(names, nemesis.UndoOf(name))
		}
	}
	if s.Init != nil {
		names = append(names, InitAction)
	}
	return names
}

// AdminActions returns the actions that a fault may name, and those of them that
// stay in force.
func (s *System) AdminActions() (names []string, lasting map[string]nemesis.LastingAction) {
	lasting = map[string]nemesis.LastingAction{}
	for _, name := range slices.Sorted(maps.Keys(s.Admin)) {
		if name != nemesis.AddAction {
			names = append(names, name)
		}
		if a := s.Admin[name]; a.Undo != nil || a.Exits {
			lasting[name] = nemesis.LastingAction{Undo: a.Undo != nil, Exits: a.Exits}
		}
	}
	return names, lasting
}

// Fill returns an action with its templates filled in for the node that
// carries it out.
func (s *System) Fill(name string, n Node) (Action, error) {
	a, keys := s.Action(name)
	var err error
	x := s.expansion(n)
	fill := func(text string) string {
		if err == nil {
			text, err = x.expand(text, keys...)
		}
		return text
	}
	if r := a.HTTP; r != nil {
		a.HTTP = &Request{r.Method, r.Port, fill(r.Path), fill(r.Body), r.Access}
	}
	a.Command = slices.Clone(a.Command)
	for i := 1; i < len(a.Command); i++ {
		a.Command[i] = fill(a.Command[i])
	}
	return a, err
}

func (s *System) validateActions() error {
	for name := range s.Admin {
		if name != strings.ToLower(name) || name == InitAction {
			return s.ErrorAt(fmt.Errorf("an admin action's name is in lower case, and is not %s", InitAction), "admin", name)
		}
		if s.Admin[name].Undo != nil && slices.Contains(slices.Collect(maps.Keys(s.Admin)), nemesis.UndoOf(name)) {
			return s.ErrorAt(fmt.Errorf("this name is taken by the undo of %s", name), "admin", nemesis.UndoOf(name))
		}
	}
	for _, name := range s.ActionNames() {
		a, keys := s.Action(name)
		if ways := countTrue(a.Driver, a.HTTP != nil, len(a.Command) > 0); ways != 1 {
			return s.ErrorAt(fmt.Errorf("%s takes one of driver, http and command", name), keys...)
		}
		if (a.Undo != nil || a.Exits) && (name == InitAction || name == nemesis.CompactAction || slices.Contains(membershipActions, name)) {
			return s.ErrorAt(fmt.Errorf("undo and exits are for actions of your own, and Rift knows what %s does", name), keys...)
		}
		if a.HTTP != nil {
			if err := s.validatePage(a.HTTP.Port, a.HTTP.Path, append(keys, "http")...); err != nil {
				return err
			}
		}
	}
	_, removes := s.Admin[nemesis.RemoveAction]
	if _, adds := s.Admin[nemesis.AddAction]; removes != adds {
		return s.ErrorAt(errors.New("remove and add go together: every fault is undone"), "admin")
	}
	return nil
}

func countTrue(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(c bool) bool { return !c }))
}

// Ready says when a node is ready for the init step and for clients: when it
// has logged a line, or a page answers 200, or else when a port accepts.
type Ready struct {
	Log  string `json:"log,omitempty"`
	Port string `json:"port,omitempty"` // a name in ports; "client" if empty
	Path string `json:"path,omitempty"`
	Access
}

func (s *System) validateReady(c *NodeConfig) error {
	switch r := c.Ready; {
	case r == nil:
		return nil
	case r.Log != "" && r.Port+r.Path != "":
		return s.ErrorAt(errors.New("ready takes a log pattern or a port, not both"), c.Under("ready")...)
	case r.Path == "" && r.Access != Access{}:
		return s.ErrorAt(errors.New("tls, user and password are for a ready that has a path"), c.Under("ready")...)
	case r.Log != "":
		return s.validatePattern(r.Log, 0, c.Under("ready", "log")...)
	case r.Path != "":
		return s.validatePage(r.Port, r.Path, c.Under("ready")...)
	default:
		return s.validatePort(r.Port, c.Under("ready")...)
	}
}

func (s *System) validatePage(port, path string, keys ...string) error {
	if !strings.HasPrefix(path, "/") {
		return s.ErrorAt(fmt.Errorf("%s needs a path that starts with /", keys[0]), append(keys, "path")...)
	}
	return s.validatePort(port, keys...)
}

// validatePattern checks a regular expression that needs so many groups.
func (s *System) validatePattern(pattern string, groups int, keys ...string) error {
	compiled, err := regexp.Compile(pattern)
	if err == nil && compiled.NumSubexp() < groups {
		err = errors.New("the pattern needs a group, in parentheses, around the value")
	}
	if err != nil {
		return s.ErrorAt(err, keys...)
	}
	return nil
}
