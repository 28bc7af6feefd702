package docker

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
)

// namedImage pulls an image if it is missing.
func (r *run) namedImage(ctx context.Context, name string) (nodeImage, error) {
	info, err := r.api.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if err = r.pull(ctx, name); err == nil {
			info, err = r.api.ImageInspect(ctx, name)
		}
	}
	if err != nil {
		return nodeImage{}, fmt.Errorf("get the image %s: %w", name, err)
	}
	found := nodeImage{name: info.ID}
	if info.Config != nil {
		found.config = *info.Config
	}
	return found, nil
}

func (r *run) pull(ctx context.Context, name string) error {
	login, err := registryLogin(name)
	if err != nil {
		return err
	}
	return awaitProgress(r.api.ImagePull(ctx, name, image.PullOptions{RegistryAuth: login}))
}

// registryLogin returns what `docker login` saved for an image's registry, in the
// form that the daemon takes.
func registryLogin(name string) (string, error) {
	ref, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return "", err
	}
	login, err := config.LoadDefaultConfigFile(io.Discard).GetAuthConfig(reference.Domain(ref))
	if err != nil {
		return "", fmt.Errorf("read the credentials of `docker login`: %w", err)
	}
	return registry.EncodeAuthConfig(registry.AuthConfig{
		Username: login.Username, Password: login.Password, ServerAddress: login.ServerAddress,
		IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken,
	})
}

// built has the images that this process has built, by the arguments of the build.
// A campaign thus tests one build, and the next command sees any change.
var built = map[string]string{}

// build is called with the lock on building. It uses the docker command, because
// BuildKit, which today's Dockerfiles need, is not reached through the Engine API.
// It finds the image by a tag, because with the containerd image store the ID that
// the command prints may be one that the daemon does not know.
func (r *run) build(ctx context.Context, args []string) (nodeImage, error) {
	key := strings.Join(args, "\x00")
	if built[key] != "" {
		return r.namedImage(ctx, built[key])
	}
	tag := fmt.Sprintf("%s:build-%.8x", imageRepository, sha256.Sum256([]byte(key)))
	cmd := exec.CommandContext(ctx, "docker", append([]string{"build", "--quiet", "--force-rm", "--tag=" + tag, "--label=" + imageLabel + "=compose"}, args...)...)
	if said, err := cmd.CombinedOutput(); err != nil {
		said = bytes.TrimSpace(said)
		return nodeImage{}, fmt.Errorf("docker build %s: %w: %s", args[len(args)-1], err, said[max(0, len(said)-2000):])
	}
	// The tag is Rift's own, so it must never be looked for in a registry.
	info, err := r.api.ImageInspect(ctx, tag)
	if err != nil {
		return nodeImage{}, fmt.Errorf("docker build %s gave the daemon no image (if BUILDX_BUILDER is set, unset it): %w", args[len(args)-1], err)
	}
	built[key] = info.ID
	return r.namedImage(ctx, info.ID)
}
