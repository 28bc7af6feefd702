//go:build !linux

package docker

import (
	"context"

	"github.com/docker/docker/client"

	"github.com/rift-harness/rift/internal/cluster"
)

// No daemon shares the kernel of a system that is not Linux, so the rest is never called.

func isNear(context.Context, *client.Client, string) bool { return false }
func nearSupports(cluster.Spec) error                     { return nil }
func newDirect(*run) carrier                              { return nil }
