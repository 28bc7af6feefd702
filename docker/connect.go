package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
)

// connect finds the daemon as the docker command does: by DOCKER_HOST, by
// DOCKER_CONTEXT or the current context, or at the usual socket.
func connect(ctx context.Context) (*client.Client, error) {
	found, err := findEndpoint()
	if err != nil {
		return nil, err
	}
	options, err := found.options()
	if err != nil {
		return nil, fmt.Errorf("set up the Docker client for %s: %w", found.Host, err)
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

// An endpoint is where a daemon listens. A context's file has the exported fields.
type endpoint struct {
	Host          string
	SkipTLSVerify bool
	certificates  string // the directory of ca.pem, cert.pem and key.pem, if TLS is used
}

// findEndpoint follows the docker command. The client library reads the same variables
// by other rules: it would ignore DOCKER_TLS_VERIFY unless DOCKER_CERT_PATH were set.
func findEndpoint() (endpoint, error) {
	host := os.Getenv(client.EnvOverrideHost)
	name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.LoadDefaultConfigFile(io.Discard).CurrentContext, "default")
	if host != "" || name == "default" {
		e := endpoint{Host: cmp.Or(host, client.DefaultDockerHost)}
		if verify := os.Getenv(client.EnvTLSVerify) != ""; verify || os.Getenv("DOCKER_TLS") != "" {
			e.certificates, e.SkipTLSVerify = cmp.Or(os.Getenv(client.EnvOverrideCertPath), config.Dir()), !verify
		}
		return e, nil
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct{ Endpoints struct{ Docker endpoint } }
	text, err := os.ReadFile(filepath.Join(config.ContextStoreDir(), "meta", id, "meta.json"))
	if err = cmp.Or(err, json.Unmarshal(text, &meta)); err != nil {
		return endpoint{}, fmt.Errorf("read the Docker context %q (`docker context ls` lists them): %w", name, err)
	}
	e := meta.Endpoints.Docker
	if dir := filepath.Join(config.ContextStoreDir(), "tls", id, "docker"); e.SkipTLSVerify || ifExists(dir) != "" {
		e.certificates = dir
	}
	return e, nil
}

func (e endpoint) options() ([]client.Opt, error) {
	host := cmp.Or(e.Host, client.DefaultDockerHost)
	if !strings.Contains(host, "://") {
		host = "tcp://" + host
	}
	if ssh, err := connhelper.GetConnectionHelper(host); err != nil {
		return nil, err
	} else if ssh != nil {
		return []client.Opt{client.WithHost(ssh.Host), client.WithDialContext(ssh.Dialer)}, nil
	}
	address, err := url.Parse(host)
	if err != nil || address.Scheme != "tcp" {
		return []client.Opt{client.WithHost(host)}, err
	}
	address.Host = net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "2375"))
	transport := &http.Transport{}
	if e.certificates != "" {
		pem := func(name string) string { return ifExists(filepath.Join(e.certificates, name+".pem")) }
		transport.TLSClientConfig, err = tlsconfig.Client(tlsconfig.Options{
			CAFile: pem("ca"), CertFile: pem("cert"), KeyFile: pem("key"), ExclusiveRootPools: true, InsecureSkipVerify: e.SkipTLSVerify,
		})
	}
	return []client.Opt{client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}), client.WithHost(address.String())}, err
}

// ifExists returns the path, or "" if nothing is there.
func ifExists(path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}
