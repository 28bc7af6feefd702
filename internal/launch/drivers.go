package launch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rift-harness/rift/internal/execclient"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/workloads"
)

// goDriver is what a system file names when its client is Go code.
const goDriver = "go"

// noDriver is what it names when only a command of the user's talks to the store.
const noDriver = "none"

// Driver returns the driver that a system file names.
func Driver(s *system.System) (workloads.Driver, error) {
	switch c := s.Client; c.Driver {
	case system.HTTPDriver:
		return c.API.Driver, nil
	case system.ExecDriver:
		return execclient.Driver(c.Command, c.Dir), nil
	case noDriver:
		return workloads.NoClient, nil
	case goDriver:
		return nil, s.ErrorAt(errors.New("this system's client is Go code: run it from the Go test or program that passes its driver to Rift"), "client", "driver")
	}
	if driver, ok := drivers[s.Client.Driver]; ok {
		return driver, nil
	}
	known := append(slices.Sorted(maps.Keys(drivers)), system.HTTPDriver, system.ExecDriver, goDriver, noDriver)
	return nil, s.ErrorAt(fmt.Errorf("unknown driver %q; the drivers are %s", s.Client.Driver, strings.Join(known, ", ")), "client", "driver")
}
