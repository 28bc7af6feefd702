// Package sandbox is the runtime that needs no daemon, no root and no other
// program. Each node gets its own network, mount, PID, IPC and UTS namespaces,
// inside one user namespace, and sees this machine's files as its user does.
// Of Rift it imports internal/cluster and nemesis/agent.
package sandbox

import (
	"errors"
)

// Name is the runtime's name.
const Name = "sandbox"

// ErrForbidden says that this machine does not let its user make a sandbox.
var ErrForbidden = errors.New("this machine forbids user namespaces, or gives them no rights")

// Runtime makes sandboxes.
type Runtime struct{}
