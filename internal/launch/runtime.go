package launch

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/rift-harness/rift/docker"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/sandbox"
)

// Runtime returns the runtime of that name, or for "" the one that works.
func Runtime(name string) (cluster.Runtime, error) {
	switch strings.ToLower(name) {
	case "":
		return whicheverWorks{}, nil
	case sandbox.Name:
		return sandbox.Runtime{}, nil
	case docker.Name:
		return docker.Runtime{}, nil
	}
	return nil, fmt.Errorf("unknown runtime %q: use %s or %s", name, sandbox.Name, docker.Name)
}

type whicheverWorks struct{}

func firstChoice(spec cluster.Spec) cluster.Runtime {
	if spec.Image() != "" || runtime.GOOS != "linux" {
		return docker.Runtime{}
	}
	return sandbox.Runtime{}
}

func (whicheverWorks) Supports(spec cluster.Spec) error { return firstChoice(spec).Supports(spec) }

func (whicheverWorks) Create(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	c, err := firstChoice(spec).Create(ctx, spec)
	if !errors.Is(err, sandbox.ErrForbidden) {
		return c, err
	}
	c, dockerErr := docker.Runtime{}.Create(ctx, spec)
	if dockerErr != nil {
		return nil, fmt.Errorf("%w\nDocker would do instead, but: %w", err, dockerErr)
	}
	return c, nil
}

// Clean removes what killed runs left in Docker, and with images set also the
// node images that Rift built. It returns a line for each thing removed. A
// sandbox leaves nothing.
func Clean(ctx context.Context, images bool) ([]string, error) { return docker.Clean(ctx, images) }
