package docker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis/agent"
)

// A node is what the containers of one node have in common.
type node struct {
	cluster.Host
	name     string
	service  cluster.Service // the zero value, unless a Compose file describes it
	images   []nodeImage     // one for each program
	dataDirs []string
	mounts   []mount.Mount
	copied   []mount.Mount // Those that lie in a data directory are copied into it.
}

func bind(source, target string) mount.Mount {
	return mount.Mount{Type: mount.TypeBind, Source: source, Target: target, ReadOnly: true}
}

func within(file, dir string) bool { return strings.HasPrefix(file+"/", dir+"/") }

// plan gets a node's images, and works out its mounts.
func (r *run) plan(ctx context.Context, name string) (*node, error) {
	host := r.spec.Hosts[name]
	n := &node{Host: host, name: name, service: *cmp.Or(host.Service, &cluster.Service{})}
	var mounts []mount.Mount
	for _, p := range n.Programs {
		image, err := r.image(ctx, n, p)
		if err != nil && n.service.Build != nil {
			return nil, &cluster.HostError{Node: name, Setting: "build", Err: err}
		} else if err != nil {
			return nil, &cluster.HostError{Node: name, Setting: "image", Err: err}
		}
		n.images, mounts = append(n.images, image), append(mounts, image.mounts...)
	}
	for _, m := range n.Mounts {
		mounts = append(mounts, bind(m.Source, path.Clean(m.Target)))
	}
	for _, m := range n.service.HostConfig.Mounts {
		if m.Type == mount.TypeVolume {
			m.Source, m.VolumeOptions = r.name+"-shared-"+m.Source, &mount.VolumeOptions{Labels: r.labels}
		}
		mounts = append(mounts, m)
	}
	// Docker writes /etc/hosts only for a container that it connects.
	files := map[string]string{"/etc/hosts": agent.HostsFile(r.spec)}
	maps.Copy(files, n.service.Files)
	for i, target := range slices.Sorted(maps.Keys(files)) {
		source, err := filepath.Abs(filepath.Join(socketDir(r.name), fmt.Sprint(name, "+", i)))
		if err = cmp.Or(err, os.WriteFile(source, []byte(files[target]), 0o644), os.Chmod(source, 0o644)); err != nil {
			return nil, err
		}
		m := bind(source, target)
		m.ReadOnly = target != "/etc/hosts" // Entry scripts add lines to it.
		mounts = append(mounts, m)
	}
	n.findData(mounts)
	for i, m := range mounts {
		switch hidden := slices.ContainsFunc(mounts[i+1:], func(later mount.Mount) bool { return later.Target == m.Target }); {
		case hidden:
		case slices.ContainsFunc(n.seeded(), func(dir string) bool { return within(m.Target, dir) }):
			n.copied = append(n.copied, m)
		default:
			n.mounts = append(n.mounts, m)
		}
	}
	return n, nil
}

// findData lists the data directories: the one that templates name, those that
// were asked for, and the images' volumes on which nothing else is mounted.
func (n *node) findData(mounts []mount.Mount) {
	var dirs []string
	if n.Service == nil {
		dirs = append(dirs, dataDir)
	}
	for _, dir := range n.Data {
		dirs = append(dirs, path.Clean(dir))
	}
	for _, image := range n.images {
		for _, dir := range slices.Sorted(maps.Keys(image.config.Volumes)) {
			dir = path.Clean(dir)
			if _, isTmpfs := n.service.HostConfig.Tmpfs[dir]; !isTmpfs && !n.service.Job && !slices.ContainsFunc(mounts, func(m mount.Mount) bool { return m.Target == dir }) {
				dirs = append(dirs, dir)
			}
		}
	}
	for _, dir := range dirs {
		if !slices.Contains(n.dataDirs, dir) && !slices.ContainsFunc(dirs, func(outer string) bool { return outer != dir && within(dir, outer) }) {
			n.dataDirs = append(n.dataDirs, dir)
		}
	}
	if len(n.dataDirs) == 0 {
		n.dataDirs = []string{unusedDataDir}
	}
}

// seeded returns the data directories that do not start empty.
func (n *node) seeded() []string {
	return slices.DeleteFunc(slices.Clone(n.dataDirs), func(dir string) bool { return dir == unusedDataDir || (dir == dataDir && n.Service == nil) })
}

// slot says how to run one of the node's programs, by Docker's rules: what the
// node says goes before what its image does.
func (n *node) slot(program int) (agent.Slot, error) {
	p, image, own := n.Programs[program], n.images[program].config, n.service.Config
	s := agent.Slot{Program: p, Command: image.Entrypoint, Args: image.Cmd, Settings: agent.Settings{
		User: cmp.Or(n.User, image.User), StopSignal: cmp.Or(n.StopSignal, image.StopSignal),
		Groups: n.service.HostConfig.GroupAdd, AsDocker: n.Service != nil,
	}}
	if own.Entrypoint != nil {
		s.Command, s.Args = slices.DeleteFunc(slices.Clone(own.Entrypoint), func(word string) bool { return word == "" }), nil
	}
	if p.Binary != "" {
		s.Command, s.Args = []string{cmp.Or(n.images[program].binary, p.Binary)}, nil
	}
	if own.Cmd != nil {
		s.Args = own.Cmd
	}
	if len(s.Command) == 0 {
		s.Command, s.Args = s.Args, nil
	}
	if s.Command = slices.Clone(s.Command); len(s.Command) == 0 {
		return s, fmt.Errorf("the image %s has no entry point: name the program in it with `binary`", p.Image)
	}
	// As in `docker run`, ./server counts from the working directory.
	if strings.Index(s.Command[0], "/") > 0 {
		s.Command[0] = path.Join("/", cmp.Or(own.WorkingDir, image.WorkingDir), s.Command[0])
	}
	s.HealthTimeout = 30 * time.Second
	for _, check := range []*container.HealthConfig{image.Healthcheck, own.Healthcheck} {
		if check == nil {
			continue
		}
		if s.HealthTimeout = cmp.Or(check.Timeout, s.HealthTimeout); len(check.Test) > 0 {
			s.Health = check.Test[1:] // That leaves nothing of NONE.
		}
		if len(check.Test) > 0 && check.Test[0] == "CMD-SHELL" {
			s.Health = slices.Concat([]string{"/bin/sh", "-c"}, s.Health)
		}
	}
	return s, nil
}
