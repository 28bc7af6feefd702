package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/scenario"
)

// This file says what the workload's command is, and what it sees and is told.

// The files in the command's scratch directory.
const stopFile, historyFile = "stop", "history"

// findCommand returns the path of the workload's command, or "" if it has none.
func findCommand(v *scenario.Variant) (string, error) {
	c, ok := v.Settings().Command()
	if !ok {
		return "", nil
	}
	if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
		return "", v.ErrorAt(fmt.Errorf("the command is to run in %s, and there is no such directory", c.Dir), "workload", "dir")
	}
	name := c.Command[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = filepath.Join(c.Dir, name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", v.ErrorAt(fmt.Errorf("cannot run %s: %w", name, errors.Unwrap(err)), "workload", "command")
	}
	return filepath.Abs(path)
}

// commandView returns the files that the command gets on a runtime which shows it
// none by itself: installed software, and the places where tests keep things.
func commandView(v *scenario.Variant) (view cluster.View) {
	path, _ := findCommand(v) // the job was validated
	if path == "" {
		return view
	}
	add := func(to *[]string, dirs ...string) {
		for _, dir := range dirs {
			dir = filepath.Clean(dir)
			within := func(other string) bool { return strings.HasPrefix(dir+"/", other+"/") }
			if info, err := os.Stat(dir); err == nil && info.IsDir() && filepath.IsAbs(dir) && dir != "/" &&
				!slices.ContainsFunc(slices.Concat(view.Writable, view.ReadOnly), within) {
				*to = append(*to, dir)
			}
		}
	}
	c, _ := v.Settings().Command()
	add(&view.Writable, os.TempDir(), os.Getenv("HOME"), c.Dir)
	add(&view.ReadOnly, "/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", filepath.Dir(path))
	add(&view.ReadOnly, filepath.SplitList(os.Getenv("PATH"))...)
	return view
}

func (c *command) prepare() error {
	d, v := c.d, c.d.variant
	path, err := findCommand(v)
	if err != nil {
		return err
	}
	// No proxy can be reached from the clients' host, and with one no node could.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToLower(entry), "=")
		return slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy", "rift_history"}, name)
	})
	var addresses, hosts []string
	for _, name := range v.Cluster.Serving {
		addresses = append(addresses, v.Store.Endpoint(d.node(name).templateValues(), v.Store.Client.Port))
	}
	for _, name := range v.Cluster.Nodes {
		hosts = append(hosts, name+"="+d.hosts.Address(name).String())
	}
	env = append(env,
		"PWD="+c.Dir, "RIFT_NODES="+strings.Join(v.Cluster.Serving, ","), "RIFT_ADDRESSES="+strings.Join(addresses, ","),
		"RIFT_HOSTS="+strings.Join(hosts, ","), "RIFT_STOP="+filepath.Join(c.scratch, stopFile), fmt.Sprint("RIFT_SEED=", *v.Seed))
	if c.History != "" {
		env = append(env, "RIFT_HISTORY="+filepath.Join(c.scratch, historyFile))
	}
	for name, port := range v.Store.Ports {
		env = append(env, fmt.Sprintf("RIFT_PORT_%s=%d", name, port))
	}
	target, err := clientTarget(v.Store, d.credentials, "client", d.node(v.Cluster.Serving[0]).templateValues(), nil)
	if target.User+target.Password != "" {
		env = append(env, "RIFT_USER="+target.User, "RIFT_PASSWORD="+target.Password)
	}
	c.guest = cluster.Guest{
		Command: cluster.Command{Binary: path, Args: c.Command.Command[1:], Env: env},
		Dir:     c.Dir, Owned: c.scratch, UID: os.Geteuid(), GID: os.Getegid(),
	}
	return err
}
