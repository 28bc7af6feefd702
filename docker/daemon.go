package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/client"
)

// connect finds the daemon as the docker command does: by DOCKER_HOST, by
// DOCKER_CONTEXT or the current context, or at the usual socket.
func connect(ctx context.Context) (*client.Client, error) {
	options, err := endpoint()
	if err != nil {
		return nil, err
	}
	api, err := client.NewClientWithOpts(append(options, client.WithVersionFromEnv(), client.WithAPIVersionNegotiation())...)
	if err != nil {
		return nil, fmt.Errorf("set up the Docker client: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	ping, err := api.Ping(ctx)
	if err != nil {
		api.Close()
		return nil, fmt.Errorf("reach Docker (start it, and be root or in the docker group; for another, set DOCKER_HOST or a context): %w", err)
	}
	api.NegotiateAPIVersionPing(ping)
	return api, nil
}

func endpoint() ([]client.Opt, error) {
	host, secure := os.Getenv(client.EnvOverrideHost), client.WithTLSClientConfigFromEnv()
	if name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.LoadDefaultConfigFile(io.Discard).CurrentContext, "default"); host == "" && name != "default" {
		id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
		var meta struct {
			Endpoints struct{ Docker struct{ Host string } }
		}
		text, err := os.ReadFile(filepath.Join(config.ContextStoreDir(), "meta", id, "meta.json"))
		if err = cmp.Or(err, json.Unmarshal(text, &meta)); err != nil {
			return nil, fmt.Errorf("read the Docker context %q (`docker context ls` lists them): %w", name, err)
		}
		pem := func(name string) string {
			path := filepath.Join(config.ContextStoreDir(), "tls", id, "docker", name+".pem")
			if _, err := os.Stat(path); err != nil {
				return ""
			}
			return path
		}
		if host = meta.Endpoints.Docker.Host; pem("ca")+pem("cert") != "" {
			secure = client.WithTLSClientConfig(pem("ca"), pem("cert"), pem("key"))
		}
	}
	ssh, err := connhelper.GetConnectionHelper(host)
	if ssh != nil {
		return []client.Opt{client.WithHost(ssh.Host), client.WithDialContext(ssh.Dialer)}, nil
	}
	return []client.Opt{secure, client.WithHost(cmp.Or(host, client.DefaultDockerHost))}, err
}

// A daemon is what Rift must know of one to put its own binary in containers.
type daemon struct {
	arch string // as Go names it
	near bool   // It shares this process's kernel and files, so they can be mounted and descriptors passed.
}

// streamVariable, if set, has Rift treat every daemon as one on another machine.
const streamVariable = "RIFT_DOCKER_STREAM"

// daemons has those that this process has looked at, by address.
var daemons sync.Map

func examine(ctx context.Context, api *client.Client) (daemon, error) {
	key := api.DaemonHost() + " " + os.Getenv(streamVariable)
	if known, ok := daemons.Load(key); ok {
		return known.(daemon), nil
	}
	version, err := api.ServerVersion(ctx)
	if err != nil {
		return daemon{}, fmt.Errorf("ask Docker for its version: %w", err)
	} else if version.Os != "linux" {
		return daemon{}, fmt.Errorf("the Docker daemon runs %s containers: switch it to Linux ones", version.Os)
	}
	d := daemon{version.Arch, os.Getenv(streamVariable) == "" && isNear(ctx, api, version.KernelVersion)}
	daemons.Store(key, d)
	return d, nil
}
