package system

import (
	"errors"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/rift-harness/rift/internal/httpclient"
	"github.com/rift-harness/rift/workloads"
)

// The drivers that a system file configures by itself.
const (
	HTTPDriver = "http"
	ExecDriver = "exec"
)

// Client says how the workload talks to a node.
type Client struct {
	Driver  string            `json:"driver"`
	Port    string            `json:"port,omitempty"` // a name in ports; "client" if empty
	Options map[string]string `json:"options,omitempty"`
	Route   workloads.Route   `json:"route,omitempty"`

	// Command is the exec driver's program and arguments. It runs in Dir, which
	// counts from the system file and is made absolute, for a saved run's sake.
	Command []string `json:"command,omitempty"`
	Dir     string   `json:"dir,omitempty"`

	Access
	httpclient.API
}

// validateClient looks at the file alone. A saved run must load on a machine
// that has none of its programs.
func (s *System) validateClient() error {
	c := &s.Client
	switch c.Driver = strings.ToLower(c.Driver); {
	case c.Driver == "":
		return s.ErrorAt(errors.New("a system needs a client with a driver"), "client")
	case c.Route == workloads.Primary && (s.Status == nil || s.Status.Role == nil):
		return s.ErrorAt(errors.New("to find the primary, Rift needs a role under status; `route: all` needs none"), "client", "route")
	case c.Route == workloads.Primary && s.Status.Groups != nil:
		return s.ErrorAt(errors.New("a store with groups has no one primary: use `route: all`"), "client", "route")
	case c.Driver != HTTPDriver && !reflect.ValueOf(c.API).IsZero():
		return s.ErrorAt(errors.New("requests and responses are for `driver: http`"), "client", "driver")
	case c.Driver != ExecDriver && (c.Command != nil || c.Dir != ""):
		return s.ErrorAt(errors.New("command and dir are for `driver: exec`"), "client", "driver")
	case c.Driver == HTTPDriver:
		if bad := c.Validate(slices.Sorted(maps.Keys(c.Options)), c.login()); bad != nil {
			return s.ErrorAt(bad.Err, append([]string{"client"}, bad.Keys...)...)
		}
	case c.Driver == ExecDriver && len(c.Command) == 0:
		return s.ErrorAt(errors.New("the exec driver needs a command, as in [python3, client.py]"), "client", "command")
	case c.Driver == ExecDriver && !filepath.IsAbs(c.Dir):
		var err error
		if c.Dir, err = filepath.Abs(filepath.Join(s.source.Dir, c.Dir)); err != nil {
			return s.ErrorAt(err, "client", "dir")
		}
	}
	return s.validatePort(c.Port, "client")
}
