//go:build !linux

package sandbox

import (
	"context"
	"errors"

	"github.com/rift-harness/rift/internal/cluster"
)

var errNeedsLinux = errors.New("the sandbox needs Linux: use --runtime docker")

// Supports implements [cluster.Runtime].
func (Runtime) Supports(cluster.Spec) error { return errNeedsLinux }

// Create implements [cluster.Runtime].
func (Runtime) Create(context.Context, cluster.Spec) (cluster.Cluster, error) {
	return nil, errNeedsLinux
}
